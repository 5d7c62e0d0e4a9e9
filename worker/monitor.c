#include "worker/monitor.h"

#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/files.h"
#include "protocol/launch.h"
#include "worker/launcher.h"
#include "worker/retirement.h"
#include "worker/strays.h"
#include "worker/trouble.h"

#define SHORTEST_PERIOD 100
#define USUAL_PERIOD 250
#define LONGEST_PERIOD SECOND
/* Rounds, and exact measurements of memory, are followed by a pause of so many times their cost. */
#define THRIFT 40
/* Some file systems date a change to the whole second. */
#define FILE_CLOCK_LAG SECOND

/* The runs of one round, which the monitor holds until its end. */
struct round {
    struct run **runs;
    struct tree **trees;
    size_t count;
};

static int64_t own_cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND * NANOSECONDS_PER_MILLISECOND + time.tv_nsec;
}

static int64_t thrifty_pause(int64_t cpu_before) {
    return (own_cpu_time() - cpu_before) * THRIFT / NANOSECONDS_PER_MILLISECOND;
}

/* Also the safety net under the keepers' wake-ups, which may be lost. */
static void check_keeper(struct worker *worker, struct run *run) {
    if (run->end || run->launch_plan || run_catch_up(worker, run) || run->end)
        return;
    if (run->keeper) {
        run->abandoned = true;
        return;
    }
    const char *message = "The job's keeper ended before it could start anything.";
    trouble_note_fault(worker, message);
    run_fail(worker, run, FAILURE_NODE_LOST, message);
}

static struct round begin_round(struct worker *worker) {
    HOLD_LOCK(worker);
    struct round round = {0};
    struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        if (!run->end) {
            run->holders++;
            *APPEND(round.runs, round.count) = run;
        }
    }
    round.trees = xcalloc(round.count, sizeof *round.trees);
    for (size_t i = 0; i < round.count; i++) {
        run = round.runs[i];
        launcher_try(worker, run);
        /* A pid is followed only after the lock has shown that it is still the keeper's. */
        if (!run->watch.tree.keeper) {
            check_keeper(worker, run);
            run->watch.tree.keeper = run->end || run->abandoned ? 0 : run->keeper;
        }
        run->watch.tree.long_life = min_i64(SECOND, worker->settings.health.warn_after / 2);
        run->watch.running = run->running && !run->uploading;
        round.trees[i] = &run->watch.tree;
    }
    return round;
}

/* The quick figure counts shared pages again for every process. The exact one is taken only when
 * it could matter, and nobody is killed without it. */
static void measure_memory(struct run *run, int64_t now) {
    struct watch *watch = &run->watch;
    if (watch->tree.stirred)
        watch->stirred_at = now;
    bool is_settled = watch->measured_at > watch->stirred_at + PROC_INFANCY;
    if (!watch->running || is_settled || watch->tree.memory <= watch->peak_memory ||
        now < watch->measure_at)
        return;
    int64_t cpu_before = own_cpu_time(), memory = tree_exact_memory(&watch->tree);
    /* Shares shift while processes come and go, which can make one measurement too high. */
    if (run->start.memory_limit && memory > run->start.memory_limit)
        memory = min_i64(memory, tree_exact_memory(&watch->tree));
    bool may_be_over = run->start.memory_limit && watch->tree.memory > run->start.memory_limit;
    watch->measured_at = now;
    watch->measure_at = now + thrifty_pause(cpu_before) / (may_be_over ? 4 : 1);
    watch->peak_memory = max_i64(watch->peak_memory, memory);
}

static void enforce_memory(struct worker *worker, struct run *run) {
    int64_t peak = run->watch.peak_memory;
    if (run->start.memory_limit && peak > run->start.memory_limit && !run->in_cgroup &&
        !run->over_memory)
        run->over_memory = run_order(worker, run, &(struct record_entry){.over_memory = peak});
}

static void update_usage(struct worker *worker, struct run *run, int64_t now) {
    struct watch *watch = &run->watch;
    int64_t cpu_time = watch->tree.cpu_time / NANOSECONDS_PER_MILLISECOND - run->setup_cpu_time;
    struct run_usage usage = {max_i64(cpu_time, run->usage.cpu_time), watch->peak_memory};
    if (!watch->running || now < watch->usage_at ||
        (usage.cpu_time == run->usage.cpu_time && usage.peak_memory == run->usage.peak_memory))
        return;
    run->usage = usage;
    /* Each report is a write to the database, and an old run's figures change slowly. */
    int64_t age = now - run->health.phase_start;
    watch->usage_at = now + max_i64(500, min_i64(age / 10, 15 * SECOND));
    run_announce(worker, run, NEWS_USAGE);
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
    /* An upload is no slow setup, and tells of its own troubles in the setup log. */
    struct health_sample sample = {.time = now,
                                   .output_at = run->uploading ? now : run->output_at,
                                   .running = run->watch.running,
                                   .at_barrier = run->at_barrier,
                                   .effort = run->watch.tree.effort,
                                   .cpus = run->start.cpus};
    sample_gpus(worker, run, &sample);
    if (health_update(&run->health, &sample, &worker->settings.health))
        run_announce(worker, run, NEWS_HEALTH);
}

static void pace_flood(struct worker *worker, struct run *run, int64_t now) {
    run->floods = run->watch.tree.effort.written > 256 * KIB;
    if (run->rest_until && (!run->floods || now >= run->rest_until)) {
        run->rest_until = 0;
        run_announce(worker, run, 0);
    }
}

/* The keeper reads the file, since it has the secrets to mask; it sleeps until there is news. */
static void look_at_progress(struct run *run) {
    struct watch *watch = &run->watch;
    const char *results = run->start.results;
    if (!watch->running || !watch->tree.stirred)
        return;
    int64_t last_look = watch->progress_looked_at;
    watch->progress_looked_at = clock_now();
    OWNED(drop_memory) char *path = path_join(results, RUN_PROGRESS);
    struct stat file;
    if (lstat(path, &file) == 0 && watch->tree.keeper &&
        file.st_ctim.tv_sec * SECOND + file.st_ctim.tv_nsec / NANOSECONDS_PER_MILLISECOND >=
            last_look - FILE_CLOCK_LAG)
        kill(watch->tree.keeper, RECORD_SIGNAL);
}

/* Returns whether the run has been abandoned by its keeper. */
static bool judge(struct worker *worker, struct run *run, int64_t now) {
    const struct tree *tree = &run->watch.tree;
    HOLD_LOCK(worker);
    if (tree->keeper_stirred || tree->member_count <= 1) {
        check_keeper(worker, run);
        run_announce(worker, run, run->end || run->launch_plan ? 0 : NEWS_LOG);
    }
    if (run->end || run->abandoned)
        return !run->end;
    pace_flood(worker, run, now);
    update_health(worker, run, now);
    starvation_review(worker, run, now);
    update_usage(worker, run, now);
    enforce_memory(worker, run);
    look_at_progress(run);
    return false;
}

static void bury(struct worker *worker, struct run *run) {
    /* Its room is free only once nothing is left; if something is, the next round looks again. */
    if (!strays_kill(run))
        return;
    HOLD_LOCK(worker);
    run_fail(worker, run, FAILURE_NODE_LOST,
             "The keeper that watched the job on its node was killed, so the job's processes were "
             "killed too.");
}

/* Returns the period that the server's settings call for. */
static int64_t end_round(struct worker *worker, struct round *round) {
    HOLD_LOCK(worker);
    for (size_t i = 0; i < round->count; i++)
        run_release(worker, round->runs[i]);
    free(round->runs);
    free(round->trees);
    const struct health_rules *rules = &worker->settings.health;
    int64_t window = min_i64(rules->warn_after ? rules->warn_after : MINUTE,
                             rules->stall_after ? rules->stall_after : MINUTE);
    return max_i64(SHORTEST_PERIOD, min_i64(window / 10, USUAL_PERIOD));
}

static void review_retirement(struct worker *worker) {
    HOLD_LOCK(worker);
    bool is_due = retirement_is_due(worker, clock_monotonic());
    if (is_due && !worker->retiring)
        worker->poll_changes++;
    worker->retiring = is_due;
}

void *monitor_run(void *context) {
    struct worker *worker = context;
    OWNED(census_clear) struct census census = {0};
    int64_t pause = 0, review_at = 0;
    while (worker_pause(worker, pause)) {
        int64_t cpu_before = own_cpu_time();
        struct round round = begin_round(worker);
        int64_t now = clock_monotonic();
        census_count(&census, round.trees, round.count, now);
        for (size_t i = 0; i < round.count; i++) {
            measure_memory(round.runs[i], now);
            if (judge(worker, round.runs[i], now))
                bury(worker, round.runs[i]);
        }
        int64_t period = end_round(worker, &round);
        pause = max_i64(period, min_i64(thrifty_pause(cpu_before), LONGEST_PERIOD));
        review_retirement(worker);
        if (now >= review_at) {
            trouble_review(worker);
            review_at = now + 500;
        }
    }
    return NULL;
}

static bool gpus_are_in_use(struct worker *worker) {
    HOLD_LOCK(worker);
    const struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        if (run->start.gpus && !run->end)
            return true;
    }
    return false;
}

void *monitor_run_gpu_meter(void *context) {
    struct worker *worker = context;
    const struct node *node = worker->node;
    while (worker_pause(worker, node->gpu_source.nvml ? USUAL_PERIOD : SECOND)) {
        if (!gpus_are_in_use(worker))
            continue;
        int64_t percents[MAX_NODE_GPUS];
        gpus_read_utilisation(&node->gpu_source, &node->inventory, percents);
        HOLD_LOCK(worker);
        for (size_t slot = 0; slot < node->inventory.gpu_count; slot++) {
            struct gpu_use *use = &worker->gpu_use[slot];
            if (use->busy)
                use->active_at = clock_monotonic();
            use->known = percents[slot] >= 0;
            use->busy = percents[slot] > 0;
        }
    }
    return NULL;
}
