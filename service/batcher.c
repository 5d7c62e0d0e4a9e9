#include "service/batcher.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include "base/buffer.h"
#include "base/units.h"

#define MAX_BATCH_BYTES (8 * MIB)

struct call {
    const struct batch_items *items;
    struct rows **out;
    struct error *err;
    bool finished, succeeded;
    sem_t turn; /* Posted when it is finished, or must send the next batch. */
    struct call *next;
};

struct batcher {
    struct store *store;
    const struct embedded *statement;
    bool with_bytes;
    pthread_mutex_t mutex;
    bool sending;
    struct call *first, **last;
};

struct batcher *batcher_new(struct store *store, const struct embedded *statement,
                            bool with_bytes) {
    struct batcher *batcher = xcalloc(1, sizeof *batcher);
    *batcher = (struct batcher){store, statement, with_bytes, PTHREAD_MUTEX_INITIALIZER,
                                .last = &batcher->first};
    return batcher;
}

void batcher_free(struct batcher *batcher) {
    free(batcher);
}

/* Sends the calls from `first` up to `end`. */
static bool send_calls(const struct batcher *batcher, struct call *first, const struct call *end,
                       struct error *err) {
    OWNED(buffer_clear) struct buffer json = {0}, bytes = {0};
    for (const struct call *call = first; call != end; call = call->next) {
        buffer_add_byte(&json, call == first ? '[' : ',');
        buffer_add_text(&json, call->items->json);
        if (call->items->byte_count > 0)
            buffer_add(&bytes, call->items->bytes, call->items->byte_count);
    }
    buffer_add_byte(&json, ']');

    OWNED(drop_rows) struct rows *rows = NULL;
    const struct param params[] = {TEXT(json.data), BYTES(buffer_text(&bytes), bytes.size)};
    if (!store_run(batcher->store, batcher->statement, params, 1 + batcher->with_bytes, &rows, err))
        return false;
    int row = 0;
    for (struct call *call = first; call != end; call = call->next) {
        *call->out = rows_slice(rows, row, call->items->count);
        call->succeeded = true;
        row += call->items->count;
    }
    return true;
}

static void send_batch(const struct batcher *batcher, struct call *batch) {
    struct error err;
    if (send_calls(batcher, batch, NULL, &err))
        return;
    /* One caller's fault must not fail the others. But what may have committed is not repeated. */
    bool separately = batch->next && err.kind != ERROR_UNAVAILABLE;
    for (struct call *call = batch; call; call = call->next) {
        if (separately)
            send_calls(batcher, call, call->next, call->err);
        else
            *call->err = err;
    }
}

/* Takes the sender's own call, which is the first, and as many more as fit. */
static struct call *take_batch(struct batcher *batcher) {
    pthread_mutex_lock(&batcher->mutex);
    struct call *batch = batcher->first, *last = batch;
    for (size_t size = 0; last->next && size < MAX_BATCH_BYTES; last = last->next)
        size += strlen(last->items->json) + last->items->byte_count;
    batcher->first = TAKE(last->next);
    if (!batcher->first)
        batcher->last = &batcher->first;
    pthread_mutex_unlock(&batcher->mutex);
    return batch;
}

static void pass_turn(struct batcher *batcher) {
    pthread_mutex_lock(&batcher->mutex);
    struct call *next = batcher->first;
    batcher->sending = next != NULL;
    pthread_mutex_unlock(&batcher->mutex);
    if (next)
        sem_post(&next->turn);
}

bool batcher_run(struct batcher *batcher, const struct batch_items *items, struct rows **out,
                 struct error *err) {
    struct call call = {.items = items, .out = out, .err = err};
    sem_init(&call.turn, 0, 0);
    pthread_mutex_lock(&batcher->mutex);
    *batcher->last = &call;
    batcher->last = &call.next;
    bool wait = batcher->sending;
    batcher->sending = true;
    pthread_mutex_unlock(&batcher->mutex);
    while (wait && sem_wait(&call.turn) != 0)
        continue;

    if (!call.finished) {
        struct call *batch = take_batch(batcher);
        send_batch(batcher, batch);
        pass_turn(batcher);
        for (struct call *other = batch->next, *next; other; other = next) {
            next = other->next; /* It lives on its caller's stack, and goes once posted. */
            other->finished = true;
            sem_post(&other->turn);
        }
    }
    sem_destroy(&call.turn);
    return call.succeeded; /* NOLINT(clang-analyzer-core.StackAddressEscape): take_batch unlinks. */
}
