/* The threads that copy logs. They say nothing of outages: the watch on the job does. */
#include "cli/relay.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/endpoint.h"
#include "cli/live_line.h"
#include "cli/rank_lines.h"
#include "cli/remote.h"
#include "cli/terminal.h"

/* An idle log and a frozen server look the same, so a silent request is made anew. */
#define LONGEST_SILENCE (30 * SECOND)
#define UNKNOWN (-1)

struct feed {
    struct relay *relay;
    struct client *client;
    const char *stream;
    int fd;
    int64_t tail, rank;
    struct rank_lines *lines; /* NULL if the bytes go out as they are. */
    pthread_t thread;
    pthread_mutex_t writing;
    _Atomic int64_t offset; /* Of the first byte that has not been written. */
};

struct relay {
    char *path;
    struct feed *feeds, *setup;
    size_t count;
    struct client *spare; /* For catching up on the setup log. */
    pthread_mutex_t catching_up;
    bool caught_up;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    size_t running;
    bool stopping, failed;
    struct error error;
};

/* One request's place in a feed. */
struct reading {
    struct feed *feed;
    int64_t position;
    bool write_failed;
    struct error *err;
};

static bool read_once(struct feed *feed, struct client *client, bool follow, bool *complete,
                      struct error *err);

static int64_t start_offset(const struct client_reply *reply) {
    const char *text = client_reply_header(reply, "X-Start-Offset");
    int64_t offset;
    return text && text_to_integer(text, &offset) ? offset : UNKNOWN;
}

/* Bytes are placed by their offset, so it is harmless if two readings overlap. */
static bool deliver(struct feed *feed, int64_t position, const char *data, size_t size) {
    pthread_mutex_lock(&feed->writing);
    if (feed->offset != UNKNOWN && position > feed->offset) {
        live_line_write_above(STDERR_FILENO, "\n", 1);
        say("%s of output is missing here: the job wrote more than the server keeps.",
            format_size(position - feed->offset).text);
    }
    size_t seen = (size_t)min_i64(max_i64(feed->offset - position, 0), (int64_t)size);
    bool written = feed->lines ? rank_lines_add(feed->lines, data + seen, size - seen)
                               : live_line_write_above(feed->fd, data + seen, size - seen);
    feed->offset = max_i64(feed->offset, position + (int64_t)size);
    pthread_mutex_unlock(&feed->writing);
    return written;
}

/* The setup log travels on another connection, and might otherwise come after the job's output. */
static void catch_up_on_setup(struct relay *relay) {
    struct error ignored;
    bool complete;
    pthread_mutex_lock(&relay->catching_up);
    if (!relay->caught_up)
        read_once(relay->setup, relay->spare, false, &complete, &ignored);
    relay->caught_up = true;
    pthread_mutex_unlock(&relay->catching_up);
}

static bool on_bytes(void *context, const struct client_reply *reply, const char *data,
                     size_t size) {
    struct reading *reading = context;
    struct feed *feed = reading->feed;
    if (feed->relay->setup && feed != feed->relay->setup)
        catch_up_on_setup(feed->relay);
    if (reading->position == UNKNOWN)
        reading->position = start_offset(reply);
    if (reading->position == UNKNOWN)
        error_set(reading->err, ERROR_INTERNAL,
                  "A log came without its X-Start-Offset header, which a proxy must pass on.");
    else if (!deliver(feed, reading->position, data, size))
        error_set_errno(reading->err, "Cannot write the job's output");
    else
        reading->position += (int64_t)size;
    reading->write_failed = reading->err->message[0] != '\0';
    return !reading->write_failed;
}

static bool read_once(struct feed *feed, struct client *client, bool follow, bool *complete,
                      struct error *err) {
    OWNED(buffer_clear) struct buffer path = {0};
    int64_t offset = feed->offset;
    buffer_add_text(&path, feed->relay->path);
    if (feed->rank)
        buffer_printf(&path, "&rank=%lld", (long long)feed->rank);
    query_add(&path, "stream", feed->stream);
    query_add(&path, "follow", follow ? "true" : NULL);
    buffer_printf(&path, "&%s=%lld", offset == UNKNOWN ? "tail" : "offset",
                  (long long)(offset == UNKNOWN ? feed->tail : offset));

    struct error write_error = {0};
    struct reading reading = {.feed = feed, .position = UNKNOWN, .err = &write_error};
    struct client_request request = {.method = "GET",
                                     .path = path.data,
                                     .silence = LONGEST_SILENCE,
                                     .sink = on_bytes,
                                     .context = &reading};
    OWNED(client_reply_clear) struct client_reply reply = {0};
    bool whole = client_send(client, &request, &reply, err);
    if (reading.write_failed)
        *err = write_error;
    bool empty = reply.status == 200 && reading.position == UNKNOWN;
    if (empty && start_offset(&reply) != UNKNOWN)
        deliver(feed, start_offset(&reply), "", 0);
    /* A reply also ends at a gap, so only one that brings nothing shows the end. */
    *complete = whole && empty && text_equal(client_reply_header(&reply, "X-Log-Complete"), "true");
    return whole;
}

/* False once the relay is told to stop. */
static bool pause_for(struct relay *relay, int64_t duration) {
    int64_t deadline = clock_monotonic() + duration;
    pthread_mutex_lock(&relay->mutex);
    while (!relay->stopping && duration &&
           condition_wait_until(&relay->changed, &relay->mutex, deadline))
        continue;
    bool going_on = !relay->stopping;
    pthread_mutex_unlock(&relay->mutex);
    return going_on;
}

static void *copy_feed(void *context) {
    struct feed *feed = context;
    struct relay *relay = feed->relay;
    struct error err;
    bool complete = false, hopeless = false;
    for (int fruitless = 0; !complete && !hopeless &&
                            pause_for(relay, min_i64(max_i64(fruitless - 1, 0) * 50, SECOND));) {
        int64_t offset = feed->offset, started = clock_monotonic();
        hopeless =
            !read_once(feed, feed->client, true, &complete, &err) && err.kind != ERROR_UNAVAILABLE;
        fruitless =
            feed->offset != offset || clock_monotonic() - started > 5 * SECOND ? 0 : fruitless + 1;
    }
    rank_lines_finish(TAKE(feed->lines));
    pthread_mutex_lock(&relay->mutex);
    if (hopeless && !relay->stopping && !relay->failed) {
        relay->failed = true;
        relay->error = err;
    }
    relay->running--;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->mutex);
    return NULL;
}

static struct feed *add_feed(struct relay *relay, const struct endpoint *endpoint,
                             const char *stream, int fd, int64_t tail) {
    struct feed *feed = &relay->feeds[relay->count++];
    *feed = (struct feed){.relay = relay,
                          .client = endpoint_connect(endpoint),
                          .stream = stream,
                          .fd = fd,
                          .tail = tail,
                          .writing = PTHREAD_MUTEX_INITIALIZER,
                          .offset = tail < 0 ? 0 : UNKNOWN};
    return feed;
}

static void add_rank(struct relay *relay, const struct endpoint *endpoint,
                     const struct relay_plan *plan, int64_t rank) {
    size_t first = relay->count;
    add_feed(relay, endpoint, plan->apart ? "stdout" : plan->stream, plan->fd, plan->tail);
    if (plan->apart)
        add_feed(relay, endpoint, "stderr", STDERR_FILENO, plan->tail);
    for (struct feed *feed = relay->feeds + first; feed < relay->feeds + relay->count; feed++) {
        feed->rank = rank;
        if (plan->labelled_ranks)
            feed->lines = rank_lines_start(feed->fd, rank, plan->labelled_ranks);
    }
}

struct relay *relay_start(const struct endpoint *endpoint, const char *job_id, int64_t attempt,
                          const struct relay_plan *plan) {
    struct relay *relay = xcalloc(1, sizeof *relay);
    *relay =
        (struct relay){.path = xasprintf("/jobs/%s/logs?attempt=%lld", job_id, (long long)attempt),
                       .catching_up = PTHREAD_MUTEX_INITIALIZER,
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    int64_t ranks = max_i64(plan->labelled_ranks, 1);
    relay->feeds = xcalloc(2 * (size_t)ranks + 1, sizeof *relay->feeds);
    if (plan->with_setup) {
        relay->setup = add_feed(relay, endpoint, "setup", STDERR_FILENO, -1);
        relay->setup->rank = plan->rank;
        relay->spare = endpoint_connect(endpoint);
    }
    for (int64_t i = 0; i < ranks; i++)
        add_rank(relay, endpoint, plan, plan->rank + i);
    relay->running = relay->count;
    for (size_t i = 0; i < relay->count; i++)
        thread_start(&relay->feeds[i].thread, copy_feed, &relay->feeds[i]);
    return relay;
}

bool relay_wait(struct relay *relay, int64_t timeout) {
    int64_t deadline = clock_monotonic() + timeout;
    pthread_mutex_lock(&relay->mutex);
    while (relay->running && condition_wait_until(&relay->changed, &relay->mutex, deadline))
        continue;
    bool ended = relay->running == 0;
    pthread_mutex_unlock(&relay->mutex);
    return ended;
}

bool relay_finish(struct relay *relay, struct error *err) {
    if (!relay)
        return true;
    pthread_mutex_lock(&relay->mutex);
    relay->stopping = true;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->mutex);
    if (relay->spare)
        client_abort(relay->spare);
    for (size_t i = 0; i < relay->count; i++)
        client_abort(relay->feeds[i].client);
    for (size_t i = 0; i < relay->count; i++) {
        pthread_join(relay->feeds[i].thread, NULL);
        client_free(relay->feeds[i].client);
    }
    bool failed = relay->failed;
    if (failed)
        *err = relay->error;
    client_free(relay->spare);
    free(relay->feeds);
    free(relay->path);
    free(relay);
    return !failed;
}
