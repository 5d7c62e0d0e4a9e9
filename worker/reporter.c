#include "worker/reporter.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/files.h"
#include "worker/runs.h"

/* Amid a burst of short jobs, a report for each end would cost more than the jobs do. */
#define SMALLEST_BURST 4
#define BURST_LENGTH 50
#define BURST_PATIENCE 20
#define MOST_RUNS 128
#define LARGEST_ATTACHMENT (2 * MIB)

static const struct {
    const char *path;
    size_t most_runs, chunk_size; /* A chunk has room for the largest frame that keepers write. */
    int64_t wait;
} lanes[LANE_COUNT] = {[LANE_NEWS] = {"/worker/report", MOST_RUNS, 68 * KIB, 0},
                       [LANE_BULK] = {"/worker/logs", 2, MIB, 10 * SECOND}};

/* One run's part of a request. */
struct item {
    struct run *run;
    unsigned news;
    unsigned leftover; /* What there will still be to tell afterwards. */
    json_t *report, *end;
    struct log_cursor cursor; /* After the chunk. */
    struct log_chunk chunk;
    bool asks_position, is_sent;
};

struct batch {
    struct item items[MOST_RUNS];
    size_t count;
    json_t *request;
    struct buffer chunks;
};

static json_t *health_of(const struct worker *worker, const struct run *run) {
    json_t *health = run->health ? json_deep_copy(run->health)
                                 : json_pack("{s:b, s:[]}", "idle", false, "warnings");
    if (run->starvation.warning && !run->end)
        json_array_insert_new(json_object_get(health, "warnings"), 0,
                              json_deep_copy(run->starvation.warning));
    if (run->truncated)
        health_add_truncation(health, worker->settings.max_log);
    if (run->isolated && !run->end)
        health_add_isolation(health, worker->settings.health.warn_after);
    return health;
}

static struct item take_news(const struct worker *worker, struct run *run) {
    /* The end is noted before the log is read, so that no output can come after what is read. */
    struct item item = {.run = run,
                        .news = run->news,
                        .report = json_pack("{s:I}", "run", run->id),
                        .end = json_deep_copy(run->end),
                        .cursor = run->cursor,
                        .asks_position = run->cursor_unknown};
    if (run->decided_at)
        json_object_set_new(item.end, "ago",
                            json_thousandths(clock_since_boot() - run->decided_at));
    if (run->news & NEWS_RUNNING)
        json_object_set_new(item.report, "running", json_true());
    if (run->news & NEWS_USAGE)
        json_object_set_new(item.report, "usage",
                            json_pack("{s:o, s:I}", "cpu_seconds",
                                      json_thousandths(run->usage.cpu_time), "peak_memory",
                                      run->usage.peak_memory));
    if (run->news & NEWS_PROGRESS)
        json_object_set_new(item.report, "progress", json_text(run->progress));
    if ((run->news & NEWS_BARRIER) && !run->end)
        json_object_set_new(item.report, "barrier", json_deep_copy(run->arrival));
    /* A new worker also withdraws the warnings of the last. */
    if ((run->news & NEWS_HEALTH) || run->cursor_unknown)
        json_object_set_new(item.report, "health", health_of(worker, run));
    run->news = 0;
    run->reporting = IN_FLIGHT;
    return item;
}

/* Whether more runs have just been launched, and may be about to end, than have news. Sending at
 * half lets the server refill one half of the node while the other runs. */
static bool is_amid_burst(struct worker *worker, const struct run_queue *queue) {
    if (queue != &worker->lanes[LANE_NEWS])
        return false;
    int64_t oldest = clock_monotonic() - BURST_LENGTH;
    size_t young = 0, ended = 0;
    const struct run *run;
    TAILQ_FOREACH_REVERSE(run, &worker->runs, run_list, listed) {
        if (run->launched_at < oldest)
            break;
        young += !run->end;
        ended += run->end && run->reporting == QUEUED;
    }
    return young >= SMALLEST_BURST && young > ended;
}

static void await_news(struct worker *worker, struct run_queue *queue) {
    while (!worker->stopping && (!worker->number || TAILQ_EMPTY(&queue->runs)))
        pthread_cond_wait(&queue->filled, &worker->lock);
    while (!worker->stopping && condition_wait_until(&queue->filled, &worker->lock, queue->due))
        continue;
    int64_t latest = clock_monotonic() + BURST_PATIENCE;
    while (!worker->stopping && clock_monotonic() < latest && is_amid_burst(worker, queue))
        condition_wait_until(&queue->filled, &worker->lock, clock_monotonic() + 2);
}

/* Waits for news. False once the worker is stopping. */
static bool gather(struct reporter *reporter, size_t most, struct batch *batch) {
    struct worker *worker = reporter->link.worker;
    struct run_queue *queue = &worker->lanes[reporter->lane];
    HOLD_LOCK(worker);
    await_news(worker, queue);
    if (worker->stopping)
        return false;
    queue->taken_at = clock_monotonic();
    batch->request = link_envelope(worker);
    for (struct run *run; batch->count < most && (run = TAILQ_FIRST(&queue->runs));) {
        TAILQ_REMOVE(&queue->runs, run, queued);
        if (run->dropped_at)
            run_release(worker, run);
        else
            batch->items[batch->count++] = take_news(worker, run);
    }
    return true;
}

static int open_folder(const struct run *run) {
    return open(run->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* False if there may be more of the log than this request takes. */
static bool attach_log(struct item *item, size_t limit, struct buffer *chunks) {
    if (item->asks_position || chunks->size >= LARGEST_ATTACHMENT)
        return false;
    OWNED(drop_fd) int folder = open_folder(item->run);
    if (folder < 0)
        return errno == ENOENT || errno == ENOTDIR;
    item->chunk = log_read(folder, &item->cursor, limit, chunks);
    const int64_t *offsets = item->chunk.start.of;
    if (item->chunk.size)
        json_object_set_new(item->report, "log",
                            json_pack("{s:[I, I, I], s:I, s:b}", "offsets", offsets[LOG_STDOUT],
                                      offsets[LOG_STDERR], offsets[LOG_SETUP], "size",
                                      (json_int_t)item->chunk.size, "after_gap",
                                      item->chunk.after_gap));
    else
        item->cursor = item->run->cursor;
    return !item->chunk.more;
}

/* Returns whether there is anything to send. */
static bool compose(enum lane lane, struct batch *batch) {
    json_t *reports = json_array();
    for (size_t i = 0; i < batch->count; i++) {
        struct item *item = &batch->items[i];
        bool reads_log = item->end || (item->news & NEWS_LOG) || item->asks_position;
        bool is_whole = !reads_log || attach_log(item, lanes[lane].chunk_size, &batch->chunks);
        if (is_whole && item->end)
            json_object_set(item->report, "end", item->end);
        item->leftover = is_whole ? 0 : NEWS_LOG;
        item->is_sent = json_object_size(item->report) > 1;
        if (item->is_sent)
            json_array_append(reports, item->report);
    }
    json_object_set_new(batch->request, "reports", reports);
    return json_array_size(reports) > 0;
}

static const json_t *answer_for(const json_t *reply, int64_t id) {
    size_t i;
    json_t *answer;
    json_array_foreach (json_object_get(reply, "runs"), i, answer) {
        if (json_get_integer(answer, "run") == id)
            return answer;
    }
    return NULL;
}

/* Moves the run's cursor to where the server stands. False if that got us nowhere. */
static bool follow_server(struct item *item, const json_t *answer) {
    struct run *run = item->run;
    int64_t position = json_get_integer(answer, "log_position");
    int64_t before = log_position(&run->cursor.offsets);
    bool agrees = position == log_position(&item->cursor.offsets);
    if (!agrees || item->cursor.segment != run->cursor.segment) {
        OWNED(drop_fd) int folder = open_folder(run);
        if (agrees) {
            log_discard_before(folder, &item->cursor);
        } else {
            item->cursor = log_seek(folder, position);
            item->leftover |= NEWS_LOG;
        }
    }
    run->cursor = item->cursor;
    if (item->end)
        item->leftover |= NEWS_END;
    bool waits_for_server = item->chunk.size || json_object_get(item->report, "end");
    return !waits_for_server || log_position(&run->cursor.offsets) != before;
}

/* `reply` is NULL after a failure. False if some run's report was not taken. */
static bool settle(struct worker *worker, struct batch *batch, const json_t *reply) {
    bool progress = true;
    for (size_t i = 0; i < batch->count; i++) {
        struct item *item = &batch->items[i];
        struct run *run = item->run;
        const json_t *answer = answer_for(reply, run->id);
        bool ended = json_get_bool(answer, "ended");
        if (item->is_sent && !answer) {
            item->leftover |= item->news;
            progress = false;
        } else if (item->is_sent && !ended) {
            progress &= follow_server(item, answer);
        }
        json_decref(item->report);
        json_decref(item->end);

        HOLD_LOCK(worker);
        run->cursor_unknown &= !answer;
        run->lane = item->chunk.more ? LANE_BULK : LANE_NEWS;
        /* Past the cap the server deletes as much as it takes, which is not worth any speed. */
        int64_t cap = worker->settings.max_log;
        if (run->floods && item->chunk.more && cap && log_position(&run->cursor.offsets) > cap)
            run->rest_until = clock_monotonic() + SECOND;
        run->reporting = UNQUEUED;
        if (ended)
            run_drop(worker, run);
        run_announce(worker, run, item->leftover);
        run_release(worker, run);
    }
    json_decref(batch->request);
    buffer_clear(&batch->chunks);
    return progress;
}

void *reporter_run(void *context) {
    struct reporter *reporter = context;
    struct link *link = &reporter->link;
    enum lane lane = reporter->lane;
    size_t most = lanes[lane].most_runs;
    OWNED(drop_memory) struct batch *batch = xcalloc(1, sizeof *batch);
    for (; gather(reporter, most, batch); batch->count = 0) {
        OWNED(drop_json) json_t *reply = NULL;
        struct error err;
        bool sent =
            !compose(lane, batch) || link_post(link, lanes[lane].path, batch->request,
                                               &batch->chunks, lanes[lane].wait, &reply, &err);
        bool progress = settle(link->worker, batch, reply);
        /* One report that the server refuses must not hold up the others for good. */
        most = !sent && err.kind != ERROR_UNAVAILABLE ? 1 : lanes[lane].most_runs;
        if (!sent)
            link_back_off(link, &err);
        else if (!progress)
            worker_pause(link->worker, 100);
    }
    return NULL;
}
