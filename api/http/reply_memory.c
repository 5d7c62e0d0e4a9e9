#include "api/http/reply_memory.h"

#define STREAMS_BUDGET (32 * MIB)
#define SMALLEST_PIECE (16 * KIB)
#define LARGEST_PIECE MIB
#define REPLIES_BUDGET (128 * MIB)
#define SMALL_REPLY (64 * KIB)

static int64_t recount(_Atomic int64_t *total, int64_t *share, size_t size) {
    int64_t change = (int64_t)size - *share;
    *share = (int64_t)size;
    return atomic_fetch_add(total, change) + change;
}

int64_t reply_piece_size(const struct listener *listener) {
    return min_i64(max_i64((STREAMS_BUDGET - listener->stream_bytes) / 16, SMALLEST_PIECE),
                   LARGEST_PIECE);
}

void reply_count_piece(struct exchange *exchange, size_t size) {
    recount(&exchange->listener->stream_bytes, &exchange->stream_bytes, size);
}

/* Only a user's 200 is refused: such a request can be repeated, where a 201 has made a job. One
 * that would wait with a large fallback gets that at once, and leaves half the budget to others. */
bool reply_count_response(struct exchange *exchange) {
    const struct response *response = &exchange->response;
    size_t size = response->body.size + exchange->request.fallback.body.size;
    if (response->stream.next) {
        reply_count_piece(exchange, size);
        return true;
    }
    bool would_park = response->status == 0 && !exchange->request.repeated;
    bool may_refuse = (response->status == 200 || would_park) && size > SMALL_REPLY &&
                      !(exchange->route->roles & ROLE_WORKER);
    if (may_refuse && exchange->listener->reply_bytes > REPLIES_BUDGET / (would_park ? 2 : 1))
        return false;
    recount(&exchange->listener->reply_bytes, &exchange->reply_bytes, size);
    return true;
}

void reply_forget_memory(struct exchange *exchange) {
    reply_count_piece(exchange, 0);
    recount(&exchange->listener->reply_bytes, &exchange->reply_bytes, 0);
}
