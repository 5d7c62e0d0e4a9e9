#include "worker/server/reporter.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/files.h"
#include "worker/runs/runs.h"

/* In a burst of short jobs, ends are batched: a request for each would cost more than the jobs
 * do. */
#define MIN_BURST 4
#define BURST_LENGTH 50
#define MAX_BURST_DELAY 20
#define MAX_RUNS 128
#define MAX_RUNS_WITH_STACKS 16
#define MAX_CHUNKS_SIZE (2 * MIB)
/* Of spools of curves, in one request. The server takes longer for these than for a log. */
#define MAX_CURVES_SIZE (128 * KIB)

static const struct {
    const char *path;
    size_t max_runs, chunk_size; /* A chunk has room for the largest frame that keepers write. */
    int64_t wait;
} channels[CHANNEL_COUNT] = {[CHANNEL_STATUS] = {"/worker/report", MAX_RUNS, 68 * KIB, 0},
                             [CHANNEL_BULK] = {"/worker/logs", 2, MIB, 10 * SECOND}};

/* One run's part of a request. */
struct item {
    struct run *run;
    unsigned pending;
    unsigned still_pending; /* What remains pending after this request. */
    struct run_report report;
    struct run_end end;       /* A shallow copy of the run's, which the report only borrows. */
    struct log_cursor cursor; /* After the chunk. */
    struct log_chunk chunk;
    bool has_more_curves;
    bool has_ended, asks_position, is_sent;
};

struct batch {
    struct item items[MAX_RUNS];
    size_t count;
    int64_t node, clock;
};

static struct run_health *health_of(const struct worker *worker, const struct run *run) {
    struct run_health *health = NEW(run_health, 0);
    bool is_going = !run->end && !run->holding;
    const struct starvation *starvation = &run->starvation;
    if (starvation->message && is_going) {
        OWNED(drop_memory)
        char *hint = xasprintf("%s `jobsubmit stack %.8s` shows where it waits.", starvation->hint,
                               run_job_id(run));
        job_health_warn(health, WARNING_STARVED_INSIDE, xstrdup(starvation->message), hint);
    }
    if (is_going)
        hang_watch_describe(run, health);
    if (is_going)
        job_health_describe(&run->health, json_get_text(run->start.names, "JOBSUBMIT_JOB_ID"),
                            &worker->settings.health, health);
    if (run->truncated)
        job_health_add_truncation(health, run->lacked_room ? 0 : worker->settings.max_log);
    if (run->isolated && is_going)
        job_health_add_isolation(health, worker->settings.health.warn_after);
    return health;
}

/* Its members stay the run's. */
static struct run_end *held_end_of(const struct run *run) {
    return NEW(run_end, .exit_code = run->held->exit_code, .signal = run->held->signal,
               .failure = run->held->failure, .ago = clock_since_boot() - run->decided_at);
}

static void add_note_on_lost_points(struct curve_pieces *curves) {
    *APPEND(curves->items, curves->count) = (struct curve_piece){
        .name = xstrdup("no_room"),
        .note = xstrdup("The node's disk had no room for some points, which are missing.")};
}

static struct item take_pending(struct worker *worker, struct run *run) {
    bool has_ended = run->end && !run->awaits_probe;
    /* The end is noted before the log is read, so that no output can come after what is read. */
    struct item item = {.run = run,
                        .pending = run->pending_report,
                        .report = {.run = run->id,
                                   .id = run->start.id,
                                   .running = (run->pending_report & PENDING_RUNNING) ||
                                              (has_ended && run->running)},
                        .cursor = run->cursor,
                        .has_ended = has_ended,
                        .asks_position = run->cursor_unknown};
    if (has_ended) {
        item.end = *run->end;
        item.end.log_position = run->end_was_refused ? 0 : log_position(&run->cursor.offsets);
        item.end.ago = run->decided_at ? clock_since_boot() - run->decided_at : 0;
    }
    if (run->held && !run->end && !run->awaits_probe &&
        (run->pending_report & (PENDING_END | PENDING_HEALTH)))
        item.report.held = held_end_of(run);
    if (run->pending_report & PENDING_USAGE)
        item.report.usage = NEW(run_usage, run->usage.cpu_time, run->usage.peak_memory);
    if (has_ended || (run->pending_report & (PENDING_USAGE | PENDING_GPU_USE)))
        item.report.gpu_use = gpu_meter_report(run);
    if (run->pending_report & PENDING_PROGRESS)
        item.report.progress = xstrdup(run->progress);
    if ((run->pending_report & PENDING_BARRIER) && !run->end)
        item.report.barrier =
            NEW(barrier_arrival, run->arrival->step, xstrdup(run->arrival->value));
    /* A new worker also withdraws the warnings of the last. */
    if ((run->pending_report & PENDING_HEALTH) || run->cursor_unknown)
        item.report.health = health_of(worker, run);
    if (run->pending_report & PENDING_STACKS)
        stack_watch_report(run, &item.report);
    if (has_ended && run->lost_points)
        add_note_on_lost_points(&item.report.curves);
    run->pending_report = 0;
    run->reporting = IN_FLIGHT;
    /* Last, since what it marks as pending is for the next report. */
    if (item.report.health)
        stack_watch_review(worker, run, item.report.health);
    return item;
}

static void item_clear(struct item *item) {
    item->report.end = NULL;
    free(TAKE(item->report.held));
    run_report_clear(&item->report);
}

/* Whether more runs have just been launched, and may be about to end, than have an end pending.
 * Sending at half lets the server refill one half of the node while the other runs. */
static bool is_in_burst(struct worker *worker, const struct run_queue *queue) {
    if (queue != &worker->channels[CHANNEL_STATUS])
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
    return young >= MIN_BURST && young > ended;
}

static void wait_for_pending(struct worker *worker, struct run_queue *queue) {
    while (!worker->stopping &&
           (!worker->number || worker->has_untold_problem || TAILQ_EMPTY(&queue->runs)))
        pthread_cond_wait(&queue->filled, &worker->lock);
    while (!worker->stopping && condition_wait_until(&queue->filled, &worker->lock, queue->due))
        continue;
    int64_t latest = clock_monotonic() + MAX_BURST_DELAY;
    while (!worker->stopping && clock_monotonic() < latest && is_in_burst(worker, queue))
        condition_wait_until(&queue->filled, &worker->lock, clock_monotonic() + 2);
}

/* Waits for pending reports. False once the worker is stopping. */
static bool collect_batch(struct reporter *reporter, size_t max_runs, struct batch *batch) {
    struct worker *worker = reporter->connection.worker;
    struct run_queue *queue = &worker->channels[reporter->channel];
    HOLD_LOCK(worker);
    do
        wait_for_pending(worker, queue);
    while (!worker->stopping && worker->has_untold_problem);
    if (worker->stopping)
        return false;
    queue->taken_at = clock_monotonic();
    batch->node = worker->number;
    batch->clock = clock_since_boot();
    size_t with_stacks = 0;
    for (struct run *run; batch->count < max_runs && with_stacks < MAX_RUNS_WITH_STACKS &&
                          (run = TAILQ_FIRST(&queue->runs));) {
        TAILQ_REMOVE(&queue->runs, run, queued);
        with_stacks += (run->pending_report & PENDING_STACKS) != 0;
        if (run->dropped_at)
            run_release(worker, run);
        else
            batch->items[batch->count++] = take_pending(worker, run);
    }
    return true;
}

static int open_folder(const struct run *run) {
    return open(run->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Only a later chunk shows the server a gap, and the disk may have had no room for one. */
static void add_note_after_gap(struct item *item, struct buffer *chunks) {
    static const char note[] = "jobsubmit: The node's disk had no room for the end of the log.\n";
    char header[LOG_FRAME_HEADER];
    log_frame_header(header, LOG_SETUP, strlen(note));
    buffer_add(chunks, header, sizeof header);
    buffer_add_text(chunks, note);
    item->chunk = (struct log_chunk){
        .start = item->run->log_end, .size = sizeof header + strlen(note), .after_gap = true};
    item->cursor.offsets = item->run->log_end;
    item->cursor.offsets.of[LOG_SETUP] += (int64_t)strlen(note);
}

/* False if there may be more of the log than this request takes. */
static bool attach_log(struct item *item, int folder, size_t limit, struct buffer *chunks) {
    if (chunks->size >= MAX_CHUNKS_SIZE)
        return false;
    item->chunk = log_read(folder, &item->cursor, limit, chunks);
    const struct log_cursor *sent = item->chunk.size ? &item->cursor : &item->run->cursor;
    bool is_cut_short = item->has_ended && !item->chunk.more &&
                        log_position(&sent->offsets) < log_position(&item->run->log_end);
    if (is_cut_short && item->chunk.size)
        item->chunk.more = true;
    else if (is_cut_short)
        add_note_after_gap(item, chunks);
    if (item->chunk.size)
        item->report.log =
            NEW(report_log, .start = item->chunk.start, .size = (int64_t)item->chunk.size,
                .after_gap = item->chunk.after_gap);
    else
        item->cursor = item->run->cursor;
    return !item->chunk.more;
}

/* Likewise. `size` is of all the curves in the request. */
static bool attach_curves(struct item *item, int folder, int64_t *size) {
    if (*size >= MAX_CURVES_SIZE)
        return false;
    struct run_report *report = &item->report;
    report->curves_to = report->curves_from = item->run->curves_sent;
    item->has_more_curves = curve_spool_read(folder, &report->curves_to, &report->curves);
    *size += report->curves_to - report->curves_from;
    return !item->has_more_curves;
}

/* Likewise, for both. */
static bool attach_files(struct item *item, size_t limit, struct buffer *chunks,
                         int64_t *curves_size) {
    if (item->asks_position)
        return false;
    OWNED(drop_fd) int folder = open_folder(item->run);
    if (folder < 0)
        return errno == ENOENT || errno == ENOTDIR;
    bool has_whole_log = attach_log(item, folder, limit, chunks);
    return attach_curves(item, folder, curves_size) && has_whole_log;
}

static bool has_content(const struct run_report *report) {
    return report->running || report->log || report->usage || report->gpu_use || report->progress ||
           report->barrier || report->health || report->stacks.count ||
           report->curves_to > report->curves_from || report->held || report->end;
}

/* Returns whether there is anything to send. */
static bool encode_batch(const struct node *node, enum report_channel channel, struct batch *batch,
                         struct buffer *body) {
    struct run_report reports[MAX_RUNS];
    size_t count = 0;
    int64_t curves_size = 0;
    OWNED(buffer_clear) struct buffer chunks = {0};
    for (size_t i = 0; i < batch->count; i++) {
        struct item *item = &batch->items[i];
        bool reads_log = item->has_ended || (item->pending & PENDING_LOG) || item->asks_position;
        bool is_whole =
            !reads_log || attach_files(item, channels[channel].chunk_size, &chunks, &curves_size);
        if (is_whole && item->has_ended)
            item->report.end = &item->end;
        item->still_pending = is_whole ? 0 : PENDING_LOG;
        item->is_sent = has_content(&item->report);
        if (item->is_sent)
            reports[count++] = item->report;
    }
    report_request_encode(&(struct report_request){.node = batch->node,
                                                   .clock = batch->clock,
                                                   .identity = node->state_dir.identity,
                                                   .boot_id = node->boot_id,
                                                   .reports = {reports, count},
                                                   .chunks = chunks.data,
                                                   .chunks_size = chunks.size},
                          body);
    return count > 0;
}

static bool send_batch(struct reporter *reporter, struct batch *batch, struct report_reply *reply,
                       struct error *err) {
    enum report_channel channel = reporter->channel;
    OWNED(buffer_clear) struct buffer body = {0};
    OWNED(drop_json) json_t *json = NULL;
    if (!encode_batch(reporter->connection.worker->node, channel, batch, &body))
        return true;
    return connection_post_bytes(&reporter->connection, channels[channel].path, &body,
                                 channels[channel].wait, &json, err) &&
           report_reply_decode(json, reply, err);
}

static const struct report_ack *ack_for(const struct report_reply *reply, int64_t id) {
    for (size_t i = 0; i < reply->runs.count; i++)
        if (reply->runs.items[i].run == id)
            return &reply->runs.items[i];
    return NULL;
}

/* Moves the run's log cursor to the server's position. False if that made no progress. */
static bool sync_cursor(struct item *item, int64_t position) {
    struct run *run = item->run;
    int64_t before = log_position(&run->cursor.offsets);
    bool agrees = position == log_position(&item->cursor.offsets);
    if (!agrees || item->cursor.segment != run->cursor.segment) {
        OWNED(drop_fd) int folder = open_folder(run);
        if (agrees) {
            log_discard_before(folder, &item->cursor);
        } else {
            item->cursor = log_seek(folder, position);
            item->still_pending |= PENDING_LOG;
        }
    }
    run->cursor = item->cursor;
    if (item->has_ended)
        item->still_pending |= PENDING_END;
    bool waits_for_server = item->chunk.size || item->report.end;
    return !waits_for_server || log_position(&run->cursor.offsets) != before;
}

/* Likewise in the spool of curves. After a restore, the server's position may be an earlier one. */
static bool sync_curves(struct item *item, int64_t position) {
    struct run *run = item->run;
    const struct run_report *report = &item->report;
    int64_t before = run->curves_sent;
    curve_spool_discard(run->folder, before, position);
    run->curves_sent = position;
    if (position != max_i64(report->curves_to, before))
        item->still_pending |= PENDING_LOG;
    return report->curves_to == report->curves_from || position != before;
}

/* `reply` is empty after a failure. False if some run's report was not taken. */
static bool apply_reply(struct worker *worker, struct batch *batch,
                        const struct report_reply *reply) {
    bool progress = true;
    for (size_t i = 0; i < batch->count; i++) {
        struct item *item = &batch->items[i];
        struct run *run = item->run;
        const struct report_ack *ack = ack_for(reply, run->id);
        bool ended = ack && ack->ended;
        int64_t before = log_position(&run->cursor.offsets);
        if (item->is_sent && !ack) {
            item->still_pending |= item->pending;
            progress = false;
        } else if (item->is_sent && !ended) {
            progress &= sync_cursor(item, ack->log_position);
            progress &= sync_curves(item, ack->curves_position);
        }
        bool was_refused = ack && !ended && item->report.end;
        item_clear(item);

        HOLD_LOCK(worker);
        run->end_was_refused |= was_refused;
        run->cursor_unknown &= !ack;
        if (ack && (item->pending & ~run->pending_report & PENDING_STACKS))
            stack_watch_forget_reported(&run->stack_watch);
        if (log_position(&run->cursor.offsets) > before)
            run->sent_at = clock_monotonic();
        run->channel = item->chunk.more || item->has_more_curves ? CHANNEL_BULK : CHANNEL_STATUS;
        /* Past --max-log the server deletes as much as it receives, so throttle a flood. */
        int64_t cap = worker->settings.max_log;
        if (run->is_flooding && item->chunk.more && cap && log_position(&run->cursor.offsets) > cap)
            run->throttled_until = clock_monotonic() + SECOND;
        run->reporting = UNQUEUED;
        if (ended)
            run_drop(worker, run);
        run_mark_pending(worker, run, item->still_pending);
        run_release(worker, run);
    }
    return progress;
}

void *reporter_run(void *context) {
    struct reporter *reporter = context;
    struct connection *connection = &reporter->connection;
    enum report_channel channel = reporter->channel;
    size_t max_runs = channels[channel].max_runs;
    OWNED(drop_memory) struct batch *batch = xcalloc(1, sizeof *batch);
    for (; collect_batch(reporter, max_runs, batch); batch->count = 0) {
        OWNED(report_reply_clear) struct report_reply reply = {0};
        struct error err;
        bool sent = send_batch(reporter, batch, &reply, &err);
        bool progress = apply_reply(connection->worker, batch, &reply);
        /* One report that the server refuses must not hold up the others for good. */
        max_runs = !sent && err.kind != ERROR_UNAVAILABLE ? 1 : channels[channel].max_runs;
        if (!sent)
            connection_back_off(connection, &err);
        else if (!progress)
            worker_pause(connection->worker, 100);
    }
    return NULL;
}
