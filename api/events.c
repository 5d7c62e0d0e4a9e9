/* GET /events: a list, or a stream of Server-Sent Events. */
#include <inttypes.h>
#include <string.h>

#include "api/paging.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/text.h"
#include "service/notify/feed.h"

#define EVENTS_A_PIECE 500
/* Proxies close a stream that is silent for a minute or so. */
#define KEEP_ALIVE (15 * SECOND)

struct subscriber {
    int64_t cursor, last_write;
};

/* A reconnecting EventSource repeats its URL, so its Last-Event-ID goes before the cursor. */
static const char *given_cursor(const struct request *request) {
    const char *header = request_header(request, "Last-Event-ID");
    return header && *header ? header : request_query(request, "cursor");
}

static bool read_cursor(struct request *request, int64_t *out, struct error *err) {
    const char *text = given_cursor(request);
    *out = 0;
    if (text_equal(text, "now"))
        return feed_settled(request->service, out, err);
    if (text && (!text_to_integer(text, out) || *out < 0))
        return fail_field(err,
                          text == request_query(request, "cursor") ? "cursor" : "Last-Event-ID",
                          "The place to resume from must be an event's id, or \"now\".");
    return feed_check_cursor(request->service, &request->caller, *out, err);
}

static bool next_events(struct request *request, void *state, struct buffer *out,
                        enum stream_step *step, struct error *err) {
    struct subscriber *subscriber = state;
    int64_t settled;
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!feed_settled(request->service, &settled, err) ||
        (settled > subscriber->cursor &&
         !feed_read(request->service, &request->caller, subscriber->cursor, settled, EVENTS_A_PIECE,
                    &rows, err)))
        return false;

    int count = rows ? rows_count(rows) : 0;
    for (int row = 0; row < count; row++)
        if (!rows_is_null(rows, row, "item"))
            buffer_printf(out, "id: %" PRId64 "\ndata: %s\n\n", rows_integer(rows, row, "cursor"),
                          rows_text(rows, row, "item"));
    bool more = count == EVENTS_A_PIECE || (count > 0 && rows_is_null(rows, count - 1, "item"));
    subscriber->cursor =
        more ? rows_integer(rows, count - 1, "cursor") : max_i64(subscriber->cursor, settled);
    *step = more ? STREAM_MORE : STREAM_WAIT;

    if (out->size == 0 && clock_monotonic() > subscriber->last_write + KEEP_ALIVE)
        buffer_add_text(out, ": still here\n\n");
    if (out->size > 0)
        subscriber->last_write = clock_monotonic();
    return true;
}

static bool respond_stream(struct response *response, int64_t cursor) {
    struct subscriber *subscriber = xcalloc(1, sizeof *subscriber);
    *subscriber = (struct subscriber){cursor, clock_monotonic()};
    response->content_type = "text/event-stream";
    response_header(response, "Cache-Control", "no-store");
    response_header(response, "X-Accel-Buffering", "no");
    /* With this id, a client that is cut off before its first event misses nothing either. */
    buffer_printf(&response->body, "retry: 1000\nid: %" PRId64 "\n\n", cursor);
    response->stream = (struct stream){next_events, subscriber, .topic = {TOPIC_ANY_JOB, 0}};
    return respond_empty(response, 200);
}

bool get_all_events(struct request *request, struct response *response, struct error *err) {
    int64_t cursor, limit, settled;
    if (!paging_limit(request, &limit, err) || !read_cursor(request, &cursor, err))
        return false;
    const char *accept = request_header(request, "Accept");
    if (accept && strcasestr(accept, "text/event-stream"))
        return respond_stream(response, cursor);
    if (text_equal(given_cursor(request), "now")) {
        buffer_printf(&response->body, "{\"events\":[],\"next\":\"%" PRId64 "\"}", cursor);
        return respond_body(response, 200);
    }

    OWNED(drop_rows) struct rows *rows = NULL;
    return feed_settled(request->service, &settled, err) &&
           feed_read(request->service, &request->caller, cursor, settled, limit + 1, &rows, err) &&
           respond_items(response, "events", rows, limit);
}
