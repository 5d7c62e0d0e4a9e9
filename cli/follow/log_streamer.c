/* The threads that copy logs. They retry in silence, since watch.c reports outages. */
#include "cli/follow/log_streamer.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/connection/endpoint.h"
#include "cli/connection/remote.h"
#include "cli/follow/rank_lines.h"
#include "cli/terminal/status_line.h"
#include "cli/terminal/terminal.h"

/* An idle log and a frozen server look the same, so a silent request is made anew. */
#define LONGEST_SILENCE (30 * SECOND)
#define UNKNOWN (-1)

struct log_stream {
    struct log_streamer *streamer;
    struct client *client;
    const char *stream;
    int fd;
    int64_t tail, rank;
    struct rank_lines *lines; /* NULL if the bytes go out as they are. */
    pthread_t thread;
    pthread_mutex_t writing;
    _Atomic int64_t offset; /* Of the first byte that has not been written. */
};

struct log_streamer {
    char *path;
    struct log_stream *logs, *setup;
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

/* One request's position in a log stream. */
struct reading {
    struct log_stream *log;
    int64_t position;
    bool write_failed;
    struct error *err;
};

static bool read_once(struct log_stream *log, struct client *client, bool follow, bool *complete,
                      struct error *err);

static int64_t start_offset(const struct client_reply *reply) {
    const char *text = client_reply_header(reply, "X-Start-Offset");
    int64_t offset;
    return text && text_to_integer(text, &offset) ? offset : UNKNOWN;
}

/* Bytes are placed by their offset, so it is harmless if two readings overlap. */
static bool deliver(struct log_stream *log, int64_t position, const char *data, size_t size) {
    pthread_mutex_lock(&log->writing);
    if (log->offset != UNKNOWN && position > log->offset) {
        status_line_write_above(STDERR_FILENO, "\n", 1);
        say("%s of output is missing here: the job wrote more than the server keeps.",
            format_size(position - log->offset).text);
    }
    size_t seen = (size_t)min_i64(max_i64(log->offset - position, 0), (int64_t)size);
    bool written = log->lines ? rank_lines_add(log->lines, data + seen, size - seen)
                              : status_line_write_above(log->fd, data + seen, size - seen);
    log->offset = max_i64(log->offset, position + (int64_t)size);
    pthread_mutex_unlock(&log->writing);
    return written;
}

/* The setup log travels on another connection, and might otherwise come after the job's output. */
static void catch_up_on_setup(struct log_streamer *streamer) {
    struct error ignored;
    bool complete;
    pthread_mutex_lock(&streamer->catching_up);
    if (!streamer->caught_up)
        read_once(streamer->setup, streamer->spare, false, &complete, &ignored);
    streamer->caught_up = true;
    pthread_mutex_unlock(&streamer->catching_up);
}

static bool on_bytes(void *context, const struct client_reply *reply, const char *data,
                     size_t size) {
    struct reading *reading = context;
    struct log_stream *log = reading->log;
    if (log->streamer->setup && log != log->streamer->setup)
        catch_up_on_setup(log->streamer);
    if (reading->position == UNKNOWN)
        reading->position = start_offset(reply);
    if (reading->position == UNKNOWN)
        error_set(reading->err, ERROR_INTERNAL,
                  "A log came without its X-Start-Offset header, which a proxy must pass on.");
    else if (!deliver(log, reading->position, data, size))
        error_set_errno(reading->err, "Cannot write the job's output");
    else
        reading->position += (int64_t)size;
    reading->write_failed = reading->err->message[0] != '\0';
    return !reading->write_failed;
}

static bool read_once(struct log_stream *log, struct client *client, bool follow, bool *complete,
                      struct error *err) {
    OWNED(buffer_clear) struct buffer path = {0};
    int64_t offset = log->offset;
    buffer_add_text(&path, log->streamer->path);
    if (log->rank)
        buffer_printf(&path, "&rank=%lld", (long long)log->rank);
    query_add(&path, "stream", log->stream);
    query_add(&path, "follow", follow ? "true" : NULL);
    buffer_printf(&path, "&%s=%lld", offset == UNKNOWN ? "tail" : "offset",
                  (long long)(offset == UNKNOWN ? log->tail : offset));

    struct error write_error = {0};
    struct reading reading = {.log = log, .position = UNKNOWN, .err = &write_error};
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
        deliver(log, start_offset(&reply), "", 0);
    /* A reply also ends at a gap, so only one that brings nothing shows the end. */
    *complete = whole && empty && text_equal(client_reply_header(&reply, "X-Log-Complete"), "true");
    return whole;
}

/* False once the streamer is told to stop. */
static bool pause_for(struct log_streamer *streamer, int64_t duration) {
    int64_t deadline = clock_monotonic() + duration;
    pthread_mutex_lock(&streamer->mutex);
    while (!streamer->stopping && duration &&
           condition_wait_until(&streamer->changed, &streamer->mutex, deadline))
        continue;
    bool going_on = !streamer->stopping;
    pthread_mutex_unlock(&streamer->mutex);
    return going_on;
}

static void *copy_log(void *context) {
    struct log_stream *log = context;
    struct log_streamer *streamer = log->streamer;
    struct error err;
    bool complete = false, gave_up = false;
    for (int empty_reads = 0;
         !complete && !gave_up &&
         pause_for(streamer, min_i64(max_i64(empty_reads - 1, 0) * 50, SECOND));) {
        int64_t offset = log->offset, started = clock_monotonic();
        gave_up =
            !read_once(log, log->client, true, &complete, &err) && err.kind != ERROR_UNAVAILABLE;
        empty_reads =
            log->offset != offset || clock_monotonic() - started > 5 * SECOND ? 0 : empty_reads + 1;
    }
    pthread_mutex_lock(&log->writing);
    rank_lines_finish(TAKE(log->lines));
    pthread_mutex_unlock(&log->writing);
    pthread_mutex_lock(&streamer->mutex);
    if (gave_up && !streamer->stopping && !streamer->failed) {
        streamer->failed = true;
        streamer->error = err;
    }
    streamer->running--;
    pthread_cond_broadcast(&streamer->changed);
    pthread_mutex_unlock(&streamer->mutex);
    return NULL;
}

static struct log_stream *add_log(struct log_streamer *streamer, const struct endpoint *endpoint,
                                  const char *stream, int fd, int64_t tail) {
    struct log_stream *log = &streamer->logs[streamer->count++];
    *log = (struct log_stream){.streamer = streamer,
                               .client = endpoint_connect(endpoint),
                               .stream = stream,
                               .fd = fd,
                               .tail = tail,
                               .writing = PTHREAD_MUTEX_INITIALIZER,
                               .offset = tail < 0 ? 0 : UNKNOWN};
    return log;
}

static void add_rank(struct log_streamer *streamer, const struct endpoint *endpoint,
                     const struct log_selection *selection, int64_t rank) {
    size_t first = streamer->count;
    add_log(streamer, endpoint, selection->apart ? "stdout" : selection->stream, selection->fd,
            selection->tail);
    if (selection->apart)
        add_log(streamer, endpoint, "stderr", STDERR_FILENO, selection->tail);
    for (struct log_stream *log = streamer->logs + first; log < streamer->logs + streamer->count;
         log++) {
        log->rank = rank;
        if (selection->labelled_ranks || selection->step)
            log->lines =
                rank_lines_start(log->fd, selection->step, rank, selection->labelled_ranks);
    }
}

struct log_streamer *log_streamer_start(const struct endpoint *endpoint, const char *job_id,
                                        int64_t attempt, const struct log_selection *selection) {
    struct log_streamer *streamer = xcalloc(1, sizeof *streamer);
    *streamer = (struct log_streamer){
        .path = xasprintf("/jobs/%s/logs?attempt=%lld", job_id, (long long)attempt),
        .catching_up = PTHREAD_MUTEX_INITIALIZER,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER};
    int64_t ranks = max_i64(selection->labelled_ranks, 1);
    streamer->logs = xcalloc(2 * (size_t)ranks + 1, sizeof *streamer->logs);
    if (selection->with_setup) {
        streamer->setup = add_log(streamer, endpoint, "setup", STDERR_FILENO, -1);
        streamer->setup->rank = selection->rank;
        if (selection->step)
            streamer->setup->lines = rank_lines_start(STDERR_FILENO, selection->step, 0, 0);
        streamer->spare = endpoint_connect(endpoint);
    }
    for (int64_t i = 0; i < ranks; i++)
        add_rank(streamer, endpoint, selection, selection->rank + i);
    streamer->running = streamer->count;
    for (size_t i = 0; i < streamer->count; i++)
        thread_start(&streamer->logs[i].thread, copy_log, &streamer->logs[i]);
    return streamer;
}

bool log_streamer_wait(struct log_streamer *streamer, int64_t timeout) {
    int64_t deadline = clock_monotonic() + timeout;
    pthread_mutex_lock(&streamer->mutex);
    while (streamer->running &&
           condition_wait_until(&streamer->changed, &streamer->mutex, deadline))
        continue;
    bool ended = streamer->running == 0;
    pthread_mutex_unlock(&streamer->mutex);
    return ended;
}

bool log_streamer_finish(struct log_streamer *streamer, struct error *err) {
    if (!streamer)
        return true;
    pthread_mutex_lock(&streamer->mutex);
    streamer->stopping = true;
    pthread_cond_broadcast(&streamer->changed);
    pthread_mutex_unlock(&streamer->mutex);
    if (streamer->spare)
        client_abort(streamer->spare);
    for (size_t i = 0; i < streamer->count; i++)
        client_abort(streamer->logs[i].client);
    for (size_t i = 0; i < streamer->count; i++) {
        pthread_join(streamer->logs[i].thread, NULL);
        client_free(streamer->logs[i].client);
    }
    bool failed = streamer->failed;
    if (failed)
        *err = streamer->error;
    client_free(streamer->spare);
    free(streamer->logs);
    free(streamer->path);
    free(streamer);
    return !failed;
}
