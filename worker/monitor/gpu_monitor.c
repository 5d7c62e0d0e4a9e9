#include "worker/monitor/gpu_monitor.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "worker/node/node_problems.h"

#define NVML_PERIOD 250
/* Starting nvidia-smi costs a thousand times as much as a call of NVML. */
#define SLOW_MEMORY_PERIOD (10 * SECOND)
#define NVML_PROBE_PERIOD (5 * SECOND)
#define SLOW_PROBE_PERIOD (2 * MINUTE)
#define PROBE_TIMEOUT (45 * SECOND)
#define REMEDY                                                                                     \
    "Look for Xid errors in `dmesg`, and reset it or reboot. It serves again once its probe "      \
    "passes."

static void read_use(struct worker *worker) {
    const struct node *node = worker->node;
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
    gpu_meters_update(worker, percents);
}

static void read_memory(struct worker *worker) {
    int64_t used[MAX_NODE_GPUS];
    gpus_read_used_memory(&worker->node->gpu_source, &worker->node->inventory, used);
    HOLD_LOCK(worker);
    gpu_meters_update_memory(worker, used);
}

static char *describe_fault(const struct worker *worker, size_t slot,
                            const struct gpu_fault *fault) {
    return xasprintf("GPU %d fails its probe: %s.", worker->node->inventory.gpus[slot].index,
                     fault->cause);
}

/* A job on a GPU that is gone for certain may hang for good, so it is stopped. */
static void judge_run(struct worker *worker, struct run *run, const struct gpu_fault *faults,
                      int64_t probed_at) {
    bool has_failed = run->awaits_probe && run->ended_at <= probed_at;
    bool may_be_stopped = !run->end && !run->dropped_at && run->start.gpu_ids.count;
    for (size_t slot = 0; slot < worker->node->inventory.gpu_count && !run->gpu_fault; slot++) {
        if (!(run->start.gpus >> slot & 1) || !faults[slot].cause)
            continue;
        if (has_failed || (may_be_stopped && faults[slot].is_lost && run_terminate(worker, run)))
            run->gpu_fault = describe_fault(worker, slot, &faults[slot]);
    }
    if (has_failed)
        run_end_after_probe(worker, run);
}

/* Takes over `problems`, which has those of other GPUs than the inventory's. */
static void take_faults(struct worker *worker, const struct gpu_fault *faults, int64_t probed_at,
                        json_t *problems) {
    for (size_t slot = 0; slot < worker->node->inventory.gpu_count; slot++) {
        OWNED(drop_memory)
        char *message = faults[slot].cause ? describe_fault(worker, slot, &faults[slot]) : NULL;
        if (message)
            node_problem_add(problems, &(struct node_problem){PROBLEM_GPU_FAULT, message, REMEDY,
                                                              .gpus = UINT64_C(1) << slot});
    }
    node_problems_set(worker, PROBLEM_GPU_FAULT, problems);
    for (struct run *run = TAILQ_FIRST(&worker->runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, listed);
        judge_run(worker, run, faults, probed_at);
    }
}

void gpu_monitor_check(struct worker *worker) {
    int64_t now = clock_monotonic();
    if (!worker->in_driver_since || now - worker->in_driver_since < PROBE_TIMEOUT)
        return;
    struct gpu_fault faults[MAX_NODE_GPUS];
    for (size_t slot = 0; slot < MAX_NODE_GPUS; slot++)
        faults[slot] = (struct gpu_fault){.cause = "the driver does not answer"};
    take_faults(worker, faults, now, json_array());
}

/* Those that an earlier worker gave to runs, and that this one does not offer. */
static struct strings list_unlisted(struct worker *worker) {
    HOLD_LOCK(worker);
    OWNED(strings_clear) struct strings offered = gpus_ids_of(&worker->node->inventory, UINT64_MAX);
    struct strings unlisted = {0};
    const struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        for (size_t i = 0; !run->end && i < run->start.gpu_ids.count; i++) {
            const char *id = run->start.gpu_ids.items[i];
            if (!strings_contain(&offered, id) && !strings_contain(&unlisted, id))
                strings_add(&unlisted, id);
        }
    }
    return unlisted;
}

static void stop_runs_on(struct worker *worker, const char *id, const char *message) {
    HOLD_LOCK(worker);
    for (struct run *run = TAILQ_FIRST(&worker->runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, listed);
        if (!run->dropped_at && !run->gpu_fault && strings_contain(&run->start.gpu_ids, id) &&
            run_terminate(worker, run))
            run->gpu_fault = xstrdup(message);
    }
}

/* Returns their problems. */
static json_t *probe_unlisted(struct worker *worker) {
    OWNED(strings_clear) struct strings ids = list_unlisted(worker);
    json_t *problems = json_array();
    for (size_t i = 0; i < ids.count; i++) {
        struct gpu_fault fault = gpus_probe_id(&worker->node->gpu_source, ids.items[i]);
        if (!fault.cause)
            continue;
        OWNED(drop_memory)
        char *message =
            xasprintf("%s, which a job was given, fails its probe: %s.", ids.items[i], fault.cause);
        node_problem_add(problems,
                         &(struct node_problem){PROBLEM_GPU_FAULT, message, .hint = REMEDY});
        if (fault.is_lost)
            stop_runs_on(worker, ids.items[i], message);
    }
    return problems;
}

static void probe(struct worker *worker) {
    int64_t probed_at = clock_monotonic();
    struct gpu_fault faults[MAX_NODE_GPUS] = {0};
    gpus_probe(&worker->node->gpu_source, &worker->node->inventory, faults);
    json_t *problems = probe_unlisted(worker);
    HOLD_LOCK(worker);
    take_faults(worker, faults, probed_at, problems);
}

/* What a node has is fixed while its worker runs, so the worker starts itself again. */
static void look_for_more(struct worker *worker) {
    const struct node *node = worker->node;
    if (!gpus_have_appeared(node->options.gpus, &node->gpu_source))
        return;
    log_info("More GPUs have appeared, so the worker starts again; jobs go on.");
    HOLD_LOCK(worker);
    worker->restarts = true;
    kill(getpid(), SIGTERM);
}

struct wanted {
    bool use, probe;
    int64_t probe_period;
};

static struct wanted find_wanted(struct worker *worker) {
    HOLD_LOCK(worker);
    int64_t warn_after = worker->settings.health.warn_after;
    int64_t usual = worker->node->gpu_source.nvml ? NVML_PROBE_PERIOD : SLOW_PROBE_PERIOD;
    struct wanted wanted = {.probe_period = warn_after ? min_i64(usual, warn_after / 2) : usual};
    const struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        wanted.use |= run->start.gpus && !run->end;
        wanted.probe |= run->awaits_probe;
    }
    return wanted;
}

static void report_missing(struct worker *worker) {
    json_t *problems = json_array();
    const char *missing = worker->node->gpu_source.missing;
    if (missing)
        node_problem_add(
            problems,
            &(struct node_problem){PROBLEM_GPUS_MISSING, missing,
                                   .hint = "Repair the driver; the worker offers them once they "
                                           "appear. On a machine without GPUs, give it --gpus 0."});
    HOLD_LOCK(worker);
    node_problems_set(worker, PROBLEM_GPUS_MISSING, problems);
}

void *gpu_monitor_run(void *context) {
    struct worker *worker = context;
    const struct gpu_source *source = &worker->node->gpu_source;
    report_missing(worker);
    int64_t probed_at = clock_monotonic(), memory_due = 0;
    while (worker_pause(worker, source->nvml ? NVML_PERIOD : SECOND)) {
        struct wanted wanted = find_wanted(worker);
        int64_t now = clock_monotonic();
        worker->in_driver_since = now;
        bool is_due = now - probed_at >= wanted.probe_period;
        if (wanted.use)
            read_use(worker);
        if (wanted.use && now >= memory_due) {
            read_memory(worker);
            memory_due = now + (source->nvml ? SECOND : SLOW_MEMORY_PERIOD);
        }
        if (wanted.probe || is_due)
            probe(worker);
        if (is_due && (source->missing || source->found == 0))
            look_for_more(worker);
        probed_at = is_due ? now : probed_at;
        worker->in_driver_since = 0;
    }
    return NULL;
}
