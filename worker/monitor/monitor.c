#include "worker/monitor/monitor.h"

#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/files.h"
#include "protocol/launch.h"
#include "worker/monitor/gpu_monitor.h"
#include "worker/node/auto_exit.h"
#include "worker/node/limits.h"
#include "worker/node/node_health.h"
#include "worker/runs/dispatch.h"
#include "worker/runs/orphans.h"
#include "worker/runs/run_problems.h"

#define MIN_PERIOD 100
#define DEFAULT_PERIOD 250
/* Once every run has been running for SETTLING_TIME. Watching a long job then costs half. */
#define SETTLED_PERIOD 500
#define SETTLING_TIME (10 * SECOND)
#define MAX_PERIOD SECOND
/* To bound the overhead, pause for this many times the CPU time of a round, or of an exact
 * measurement of memory. */
#define PAUSE_FACTOR 40
/* Some file systems date a change to the whole second. */
#define FILE_CLOCK_LAG SECOND

/* The runs of one sampling round, to which the monitor holds references. */
struct round {
    struct run **runs;
    struct process_tree **trees;
    size_t count;
};

static int64_t own_cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND * NANOSECONDS_PER_MILLISECOND + time.tv_nsec;
}

static int64_t pause_for_cost(int64_t cpu_before) {
    return (own_cpu_time() - cpu_before) * PAUSE_FACTOR / NANOSECONDS_PER_MILLISECOND;
}

/* Also the fallback for a keeper's wake-up that was lost. */
static void check_keeper(struct worker *worker, struct run *run) {
    if (run->end || run->launch_plan || run_read_record(worker, run) || run->end)
        return;
    if (run->keeper) {
        run->abandoned = true;
        return;
    }
    const char *message = "The job's keeper ended before it could start anything.";
    node_health_note_fault(worker, message);
    run_fail(worker, run, FAILURE_NODE_LOST, message);
}

static struct round begin_round(struct worker *worker) {
    HOLD_LOCK(worker);
    struct round round = {0};
    struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        if (!run->end) {
            run->refs++;
            *APPEND(round.runs, round.count) = run;
        }
    }
    round.trees = xcalloc(round.count, sizeof *round.trees);
    for (size_t i = 0; i < round.count; i++) {
        run = round.runs[i];
        dispatch_try_launch(worker, run);
        /* Use a pid only after the record's lock has shown that it is still the keeper's. */
        if (!run->sampling.tree.keeper) {
            check_keeper(worker, run);
            run->sampling.tree.keeper = run->end || run->abandoned ? 0 : run->keeper;
        }
        run->sampling.tree.long_life = min_i64(SECOND, worker->settings.health.warn_after / 2);
        run->sampling.running = run->running && !run->uploading;
        round.trees[i] = &run->sampling.tree;
    }
    return round;
}

/* The cheap figure (RSS) counts a shared page for every process. Take the exact one (PSS) only when
 * it could matter; no job is killed without it. */
static void measure_memory(struct run *run, int64_t now) {
    struct sampling *sampling = &run->sampling;
    if (sampling->tree.was_active)
        sampling->active_at = now;
    bool is_settled = sampling->measured_at > sampling->active_at + PROC_INFANCY;
    if (!sampling->running || is_settled || sampling->tree.memory <= sampling->peak_memory ||
        now < sampling->measure_at)
        return;
    int64_t cpu_before = own_cpu_time(), memory = tree_exact_memory(&sampling->tree);
    /* Shares shift while processes come and go, which can make one measurement too high. */
    if (run->start.memory_limit && memory > run->start.memory_limit)
        memory = min_i64(memory, tree_exact_memory(&sampling->tree));
    bool may_be_over = run->start.memory_limit && sampling->tree.memory > run->start.memory_limit;
    sampling->exact_memory = memory;
    sampling->measured_at = now;
    sampling->measure_at = now + pause_for_cost(cpu_before) / (may_be_over ? 4 : 1);
    sampling->peak_memory = max_i64(sampling->peak_memory, memory);
}

static void enforce_memory(struct worker *worker, struct run *run) {
    int64_t peak = run->sampling.peak_memory;
    if (run->start.memory_limit && peak > run->start.memory_limit && !run->in_cgroup &&
        !run->over_memory)
        run->over_memory =
            run_tell_keeper(worker, run, &(struct record_entry){.over_memory = peak});
}

static void update_usage(struct worker *worker, struct run *run, int64_t now) {
    struct sampling *sampling = &run->sampling;
    int64_t cpu_time = sampling->tree.cpu_time / NANOSECONDS_PER_MILLISECOND - run->setup_cpu_time;
    struct run_usage usage = {max_i64(cpu_time, run->usage.cpu_time), sampling->peak_memory};
    if (!sampling->running || now < sampling->usage_at ||
        (usage.cpu_time == run->usage.cpu_time && usage.peak_memory == run->usage.peak_memory))
        return;
    run->usage = usage;
    /* Each report is a write to the database, and an old run's figures change slowly. */
    int64_t age = now - run->health.phase_start;
    sampling->usage_at = now + max_i64(500, min_i64(age / 10, 15 * SECOND));
    run_mark_pending(worker, run, PENDING_USAGE);
}

static void sample_gpus(const struct worker *worker, const struct run *run,
                        struct health_sample *sample) {
    for (size_t slot = 0; slot < worker->node->inventory.gpu_count; slot++) {
        const struct gpu_use *use = &worker->gpu_use[slot];
        if (!(run->start.gpus >> slot & 1))
            continue;
        sample->gpu_count++;
        int64_t active_at = use->busy ? sample->time : use->active_at;
        sample->gpu_active_at = max_i64(sample->gpu_active_at, active_at);
        sample->idle_gpu_count +=
            use->known && sample->time - active_at >= worker->settings.health.stall_after;
    }
}

static void update_health(struct worker *worker, struct run *run, int64_t now) {
    /* An upload must not raise slow_setup; it reports its own problems in the setup log. */
    struct health_sample sample = {.time = now,
                                   .output_at = run->uploading ? now : run->output_at,
                                   .running = run->sampling.running,
                                   .at_barrier = run->at_barrier,
                                   .activity = run->sampling.tree.activity,
                                   .cpus = run->start.cpus,
                                   .stall_after = hang_watch_stall_after(worker, run)};
    sample_gpus(worker, run, &sample);
    if (job_health_update(&run->health, &sample, &worker->settings.health))
        run_mark_pending(worker, run, PENDING_HEALTH);
}

static void throttle_flood(struct worker *worker, struct run *run, int64_t now) {
    run->is_flooding = run->sampling.tree.activity.written > 256 * KIB;
    if (run->throttled_until && (!run->is_flooding || now >= run->throttled_until)) {
        run->throttled_until = 0;
        run_mark_pending(worker, run, 0);
    }
}

static bool has_changed(const struct run *run, const char *name, int64_t since) {
    OWNED(drop_memory) char *path = path_join(run->start.results, name);
    struct stat file;
    return lstat(path, &file) == 0 &&
           file.st_ctim.tv_sec * SECOND + file.st_ctim.tv_nsec / NANOSECONDS_PER_MILLISECOND >=
               since - FILE_CLOCK_LAG;
}

/* The keeper reads the job's progress and metrics, since it has the secrets to mask. Signal it when
 * either file has changed. */
static void check_job_files(struct run *run) {
    struct sampling *sampling = &run->sampling;
    if (!sampling->running || !sampling->tree.was_active)
        return;
    int64_t since = sampling->files_checked_at;
    sampling->files_checked_at = clock_now();
    if (sampling->tree.keeper &&
        (has_changed(run, RUN_PROGRESS, since) || has_changed(run, RUN_METRICS, since)))
        kill(sampling->tree.keeper, RECORD_SIGNAL);
}

/* Returns whether the run has been abandoned by its keeper. */
static bool check_run(struct worker *worker, struct run *run, int64_t now) {
    const struct process_tree *tree = &run->sampling.tree;
    HOLD_LOCK(worker);
    if (tree->keeper_was_active || tree->member_count <= 1) {
        check_keeper(worker, run);
        run_mark_pending(worker, run, run->end || run->launch_plan ? 0 : PENDING_LOG);
    }
    if (run->end || run->abandoned)
        return !run->end;
    throttle_flood(worker, run, now);
    update_health(worker, run, now);
    hang_watch_check(worker, run, now);
    starvation_check(worker, run, now);
    stack_watch_check(worker, run, now);
    update_usage(worker, run, now);
    system_curves_update(worker, run);
    enforce_memory(worker, run);
    check_job_files(run);
    return false;
}

static void end_abandoned(struct worker *worker, struct run *run) {
    /* Its resources are free only once no process is left; until then, each round tries again. */
    if (!orphans_kill(run))
        return;
    OWNED(drop_memory) char *disk = node_health_failed_disk(worker->node);
    HOLD_LOCK(worker);
    if (disk)
        node_health_note_fault(worker, disk);
    run_fail(
        worker, run, FAILURE_NODE_LOST,
        disk
            ? disk
            : "The keeper that watched the job on its node was killed, so the job's processes were "
              "killed too.");
}

/* A memory limit that rests on sampling, or a short stall_after, needs the full rate. */
static bool has_settled(const struct worker *worker, const struct run *run) {
    int64_t stall_after = hang_watch_stall_after(worker, run);
    return run->health.running && run->health.time - run->health.phase_start >= SETTLING_TIME &&
           !run->killed_by && (run->in_cgroup || !run->start.memory_limit) &&
           (!stall_after || stall_after >= MINUTE);
}

/* Returns the period that the runs and the server's settings call for. */
static int64_t end_round(struct worker *worker, struct round *round) {
    HOLD_LOCK(worker);
    bool are_settled = round->count > 0;
    for (size_t i = 0; i < round->count; i++) {
        are_settled &= has_settled(worker, round->runs[i]);
        run_release(worker, round->runs[i]);
    }
    free(round->runs);
    free(round->trees);
    const struct health_rules *rules = &worker->settings.health;
    int64_t window = min_i64(rules->warn_after ? rules->warn_after : MINUTE,
                             rules->stall_after ? rules->stall_after : MINUTE);
    return max_i64(MIN_PERIOD, min_i64(window / 10, are_settled ? SETTLED_PERIOD : DEFAULT_PERIOD));
}

static void check_auto_exit(struct worker *worker) {
    HOLD_LOCK(worker);
    bool is_due = auto_exit_is_due(worker, clock_monotonic());
    if (is_due && !worker->exit_is_due)
        worker->poll_changes++;
    worker->exit_is_due = is_due;
}

static void review_problems(struct worker *worker) {
    HOLD_LOCK(worker);
    run_problems_review(worker);
    gpu_monitor_check(worker);
    limits_check(worker);
}

void *monitor_run(void *context) {
    struct worker *worker = context;
    OWNED(process_sampler_clear) struct process_sampler sampler = {0};
    int64_t pause = 0, node_check_at = 0;
    while (worker_pause(worker, pause)) {
        int64_t cpu_before = own_cpu_time();
        struct round round = begin_round(worker);
        int64_t now = clock_monotonic();
        process_sampler_sample(&sampler, round.trees, round.count, now);
        for (size_t i = 0; i < round.count; i++) {
            measure_memory(round.runs[i], now);
            if (check_run(worker, round.runs[i], now))
                end_abandoned(worker, round.runs[i]);
        }
        int64_t period = end_round(worker, &round);
        pause = max_i64(period, min_i64(pause_for_cost(cpu_before), MAX_PERIOD));
        check_auto_exit(worker);
        if (now >= node_check_at) {
            review_problems(worker);
            node_health_check(worker);
            node_check_at = now + 500;
        }
    }
    return NULL;
}
