#include "worker/runs/runs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/cgroup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "job/ask_for_more.h"
#include "protocol/launch.h"
#include "worker/node/machine.h"
#include "worker/node/node_health.h"

/* Each report is a database commit, so rate-limit those of a job that prints all the time. */
#define MIN_REPORT_INTERVAL 25
/* Delay the report of a start: a job that ends at once then needs one request, not two. */
#define START_REPORT_DELAY 5

static struct run *run_new(char *folder, struct run_start start) {
    struct run *run = xcalloc(1, sizeof *run);
    *run = (struct run){.id = start.run,
                        .folder = folder,
                        .start = start,
                        .revision = start.revision,
                        .received_at = clock_monotonic(),
                        .refs = 1};
    return run;
}

struct run *runs_add(struct worker *worker, char *folder, struct run_start start) {
    struct run *run = run_new(folder, start);
    TAILQ_INSERT_TAIL(&worker->runs, run, listed);
    map_put(&worker->runs_by_id, &run->id, sizeof run->id, run);
    return run;
}

struct run *runs_find(const struct worker *worker, int64_t id) {
    return map_get(&worker->runs_by_id, &id, sizeof id);
}

const char *run_job_id(const struct run *run) {
    return json_get_text(run->start.names, "JOBSUBMIT_JOB_ID");
}

void run_release(struct worker *worker, struct run *run) {
    if (--run->refs > 0)
        return;
    TAILQ_INSERT_TAIL(&worker->finished.runs, run, queued);
    pthread_cond_signal(&worker->finished.filled);
}

void run_free(struct run *run) {
    free(run->folder);
    message_clear(&run_start_message, &run->start);
    message_free(&launch_plan_message, run->launch_plan);
    message_free(&barrier_arrival_message, run->arrival);
    message_free(&run_end_message, run->end);
    message_free(&run_end_message, run->held);
    free(run->progress);
    free(run->gpu_fault);
    system_curves_clear(&run->system_curves);
    stack_watch_clear(&run->stack_watch);
    process_tree_clear(&run->sampling.tree);
    free(run);
}

static void mark_kept(const struct run *run) {
    OWNED(drop_memory) char *mark = path_join(run->folder, RUN_KEPT);
    struct error ignored;
    file_replace(mark, "", 0, 0600, false, &ignored);
}

static void keep_folder(const struct run *run) {
    mark_kept(run);
    log_warning(
        "The database does not know job %s, which has ended here, so its report is dropped. Its "
        "output is kept for %d days in %s.",
        run_job_id(run), KEPT_DAYS, run->folder);
}

static void forget(struct worker *worker, struct run *run) {
    if (run->is_unknown)
        keep_folder(run);
    TAILQ_REMOVE(&worker->runs, run, listed);
    worker->busy_at = clock_monotonic();
    run_release(worker, run);
}

static int64_t report_due_at(const struct run *run, const struct run_queue *queue) {
    if (run->channel == CHANNEL_BULK || (run->pending_report & (PENDING_BARRIER | PENDING_END)))
        return 0;
    return run->pending_report & PENDING_RUNNING ? clock_monotonic() + START_REPORT_DELAY
                                                 : queue->taken_at + MIN_REPORT_INTERVAL;
}

void run_mark_pending(struct worker *worker, struct run *run, unsigned pending) {
    run->pending_report |= pending;
    if (!run->pending_report || run->dropped_at || run->reporting == IN_FLIGHT ||
        (run->throttled_until && !run->end))
        return;
    struct run_queue *queue = &worker->channels[run->channel];
    int64_t due = report_due_at(run, queue);
    if (TAILQ_EMPTY(&queue->runs) || due < queue->due) {
        queue->due = due;
        pthread_cond_signal(&queue->filled);
    }
    if (run->reporting == QUEUED)
        return;
    run->reporting = QUEUED;
    run->refs++;
    TAILQ_INSERT_TAIL(&queue->runs, run, queued);
}

/* The run may be queued for clean-up afterwards, unless the caller has a reference. */
static void set_end(struct worker *worker, struct run *run, struct run_end *end) {
    run->end = end;
    run->ended_at = clock_monotonic();
    message_free(&launch_plan_message, TAKE(run->launch_plan));
    if (run->dropped_at) {
        worker->dying_count--;
        forget(worker, run);
    } else {
        run_mark_pending(worker, run, PENDING_END);
    }
}

void run_fail(struct worker *worker, struct run *run, enum failure_kind kind, const char *message) {
    if (run->end)
        return;
    log_warning("Run %" PRId64 ": %s", run->id, message);
    set_end(worker, run, run_end_of_failure(kind, message));
}

static void set_progress(struct worker *worker, struct run *run, const char *progress) {
    if (!progress || text_equal(progress, run->progress))
        return;
    free(run->progress);
    run->progress = xstrdup(progress);
    run_mark_pending(worker, run, PENDING_PROGRESS);
}

void run_take_progress(struct worker *worker, struct run *run) {
    OWNED(drop_memory) char *path = path_join(run->folder, RUN_RELAYED_PROGRESS);
    OWNED(buffer_clear) struct buffer text = {0};
    struct error ignored;
    if (!run->end && file_read(path, 4 * KIB, &text, &ignored))
        set_progress(worker, run, text.data);
}

/* Takes ownership of the message. */
static void replace_failure(struct run_end *end, enum failure_kind kind, char *message,
                            const char *hint) {
    struct run_failure *first = end->failure;
    end->failure = NEW(run_failure, .kind = xstrdup(failure_kinds[kind].name), .message = message,
                       .hint = xstrdup(hint), .log_tail = xstrdup(first->log_tail));
    message_free(&run_failure_message, first);
}

/* What can run out, which is more than a --memory offers. */
static int64_t memory_for_jobs(const struct node *node) {
    OWNED(drop_memory) char *text = node->cgroup ? cgroup_read(node->cgroup, "memory.max") : NULL;
    int64_t limit;
    return text && text_to_integer(text_trim(text), &limit) ? limit : machine_memory("").amount;
}

/* Such a job is not sent on to harm the next node. */
static void blame_if_greedy(const struct worker *worker, const struct run *run,
                            struct run_end *end) {
    int64_t peak = run->usage.peak_memory;
    if (!end->failure || run->start.memory_limit || peak < memory_for_jobs(worker->node) / 2)
        return;
    OWNED(drop_memory)
    char *command = ask_for_more(json_get_text(run->start.names, "JOBSUBMIT_JOB_ID"), true,
                                 "memory", more_memory(peak, worker->node->inventory.memory));
    OWNED(drop_memory)
    char *hint =
        xasprintf("Use less, or ask for what it needs, which is then kept for it: %s", command);
    replace_failure(end, FAILURE_OUT_OF_MEMORY,
                    xasprintf("The job used up the memory of node %s, at a peak of at least %s.",
                              worker->node->name, format_size(peak).text),
                    hint);
}

static bool needs_probe(const struct worker *worker, const struct run *run) {
    return run->gpu_fault || (run->start.gpus && gpus_can_be_probed(&worker->node->gpu_source));
}

static void take_hold(struct worker *worker, struct run *run, struct record_entry *entry) {
    run->holding = true;
    run->held = TAKE(entry->held);
    run->decided_at = entry->decided_at;
    run->ended_at = clock_monotonic();
    run->awaits_probe = needs_probe(worker, run);
    system_curves_finish(run);
    run_mark_pending(worker, run, PENDING_END | PENDING_HEALTH | PENDING_LOG);
}

static void take_end(struct worker *worker, struct run *run, struct record_entry *entry) {
    if (entry->usage) {
        run->usage.cpu_time = max_i64(run->usage.cpu_time, entry->usage->cpu_time);
        run->usage.peak_memory = max_i64(run->usage.peak_memory, entry->usage->peak_memory);
        run->pending_report |= PENDING_USAGE;
    }
    set_progress(worker, run, entry->progress);
    system_curves_finish(run);
    if (entry->end->failure)
        stack_watch_collect(worker, run, STACKS_TIME_LIMIT); /* No worker may have heard of it. */
    run->decided_at = entry->decided_at;
    run->log_end = entry->log_end;
    if (entry->node_out_of_memory)
        blame_if_greedy(worker, run, entry->end);
    if (entry->node_fault && entry->end->failure)
        node_health_note_fault(worker, entry->end->failure->message);
    run->awaits_probe = entry->end->failure && needs_probe(worker, run);
    set_end(worker, run, TAKE(entry->end));
}

static void mark_dropped(struct worker *worker, struct run *run) {
    if (runs_find(worker, run->id) == run)
        map_remove(&worker->runs_by_id, &run->id, sizeof run->id);
    run->dropped_at = clock_monotonic();
    if (run->end)
        forget(worker, run);
    else
        worker->dying_count++;
}

static void take_gang_entry(struct worker *worker, struct run *run, struct record_entry *entry) {
    if (entry->arrived) {
        message_free(&barrier_arrival_message, run->arrival);
        run->arrival = TAKE(entry->arrived);
        run->at_barrier = true;
        run_mark_pending(worker, run, PENDING_BARRIER);
    }
    OWNED(barrier_clear) struct barrier passed = barrier_parse(entry->update.barrier);
    if (run->arrival && passed.step >= run->arrival->step)
        run->at_barrier = false;
    if (entry->isolated.present) {
        run->isolated = entry->isolated.value;
        run_mark_pending(worker, run, PENDING_HEALTH);
    }
}

/* The soonest holds, since a cancel cuts a warning short. */
static void expect_end_within(struct run *run, int64_t span) {
    int64_t deadline = clock_monotonic() + span;
    run->killed_by = run->killed_by ? min_i64(run->killed_by, deadline) : deadline;
}

/* It may take members out of the entry. */
static void take_entry(struct worker *worker, struct run *run, struct record_entry *entry) {
    run->revision = max_i64(run->revision, entry->update.revision);
    if (entry->update.stall_after)
        run->hang_watch.patched_stall_after = entry->update.stall_after;
    /* A run without an id was launched by a worker that did not record its stop_grace. */
    if (entry->update.stop && run->start.id)
        expect_end_within(run, entry->update.warn_for + 2 * run->start.stop_grace);
    if (entry->keeper)
        run->keeper = (pid_t)entry->keeper;
    if (entry->running) {
        run->running = true;
        run->in_cgroup = entry->in_cgroup;
        run->setup_cpu_time = entry->setup_cpu_time;
        run->system_curves.started_at = entry->started_at;
        node_health_note_start(worker);
        run_mark_pending(worker, run, PENDING_RUNNING);
    }
    if (entry->truncated) {
        run->truncated = true;
        run->lacked_room |= entry->lacked_room;
        run_mark_pending(worker, run, PENDING_HEALTH);
    }
    take_gang_entry(worker, run, entry);
    run->lost_points |= entry->lost_points;
    run->uploading |= entry->uploading;
    if (entry->drop && !run->dropped_at)
        mark_dropped(worker, run);
    if (entry->held && !run->held)
        take_hold(worker, run, entry);
    if (entry->end && !run->end)
        take_end(worker, run, entry);
}

static int open_record(const char *folder, int flags) {
    OWNED(drop_memory) char *path = path_join(folder, RECORD_NAME);
    return open(path, flags | O_CLOEXEC);
}

bool run_read_record(struct worker *worker, struct run *run) {
    if (run->launch_plan || run->end)
        return false;
    OWNED(drop_fd) int record = open_record(run->folder, O_RDONLY);
    if (record < 0)
        return errno != ENOENT; /* Our own lack of descriptors says nothing of the keeper. */
    /* Test the lock before reading: a keeper that has exited has written all its entries. */
    bool kept = record_is_locked(record);
    OWNED(record_entries_clear)
    struct record_entries entries = record_read(record, &run->record_offset);
    for (size_t i = 0; i < entries.count; i++)
        take_entry(worker, run, &entries.items[i]);
    return kept;
}

bool run_tell_keeper(struct worker *worker, struct run *run, const struct record_entry *entry) {
    OWNED(drop_fd) int record = open_record(run->folder, O_WRONLY | O_APPEND);
    if (record < 0 || !record_append(record, entry))
        return false;
    if (run_read_record(worker, run) && run->keeper)
        kill(run->keeper, RECORD_SIGNAL);
    return true;
}

void run_drop(struct worker *worker, struct run *run) {
    if (run->dropped_at)
        return;
    mark_dropped(worker, run);
    if (run->end)
        return;
    log_info("Run %" PRId64 " is no longer wanted, and is killed.", run->id);
    if (run->launch_plan)
        set_end(worker, run, NEW(run_end, 0));
    else if (!run_tell_keeper(worker, run, &(struct record_entry){.drop = true}) &&
             run_read_record(worker, run) && run->keeper && !run->end)
        kill(run->keeper, SIGKILL); /* Its processes are then killed as orphans. */
}

void run_disown(struct worker *worker, struct run *run) {
    if (run->launch_plan) {
        run_drop(worker, run);
        return;
    }
    run->is_unknown = true;
    mark_kept(run); /* Now too, since the node may reboot before it ends. */
    mark_dropped(worker, run);
}

bool run_terminate(struct worker *worker, struct run *run) {
    return run_read_record(worker, run) && run->keeper && !run->end &&
           kill(run->keeper, SIGTERM) == 0;
}

void run_end_after_probe(struct worker *worker, struct run *run) {
    /* It has not failed for good after all, and its end will wait for a probe again. */
    if (run->gpu_fault && !run->end) {
        run_terminate(worker, run);
        return;
    }
    if (run->gpu_fault)
        replace_failure(run->end, FAILURE_NODE_LOST,
                        xasprintf("On node %s, %s", worker->node->name, run->gpu_fault),
                        NODE_LOSS_HINT);
    run->awaits_probe = false;
    run_mark_pending(worker, run, PENDING_END);
}

static struct run_start read_start(const char *folder) {
    OWNED(drop_fd) int record = open_record(folder, O_RDONLY);
    OWNED(record_entries_clear) struct record_entries entries = record_read(record, &(int64_t){0});
    OWNED(drop_memory)
    struct run_start *start = entries.count ? TAKE(entries.items[0].start) : NULL;
    return start ? *start : (struct run_start){0};
}

static void adopt(struct worker *worker, char *folder) {
    struct run_start start = read_start(folder);
    if (!text_equal(start.boot_id, worker->node->boot_id)) {
        run_release(worker, run_new(folder, start));
        return;
    }
    if (start.gpu_ids.count)
        start.gpus = gpus_slots_of(&worker->node->inventory, &start.gpu_ids);
    /* A dropped run may bear the number of a live one, if the service's database was replaced. */
    struct run *same_id = runs_find(worker, start.run);
    struct run *run = runs_add(worker, folder, start);
    run->cursor_unknown = true;
    bool kept = run_read_record(worker, run);
    if (!kept && !run->keeper && !run->end) {
        /* It never started, so the server may safely send it again. */
        if (!run->dropped_at)
            mark_dropped(worker, run);
        set_end(worker, run, NEW(run_end, 0));
    } else if (kept && run->keeper) {
        kill(run->keeper,
             RECORD_SIGNAL); /* The last worker may have died between appending and signalling. */
    }
    if (same_id && run->dropped_at)
        map_put(&worker->runs_by_id, &same_id->id, sizeof same_id->id, same_id);
    run_mark_pending(worker, run, PENDING_LOG);
}

void runs_adopt(struct worker *worker) {
    const char *path = worker->node->state_dir.runs;
    OWNED(drop_listing) DIR *listing = opendir(path);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            adopt(worker, path_join(path, entry->d_name));
    if (worker->runs_by_id.count)
        log_info("Runs taken back from an earlier worker: %zu.", worker->runs_by_id.count);
}
