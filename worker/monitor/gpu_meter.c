#include "worker/monitor/gpu_meter.h"

#include "base/clock.h"
#include "worker/runs/runs.h"

/* A reading says nothing about a longer time before it, as when the driver has hung. */
#define LONGEST_GAP (10 * SECOND)
/* Twice as slow as reports of CPU time, so that a job that has those needs no others. */
#define LONGEST_REPORT_PERIOD (30 * SECOND)

/* A GPU has one reading for all that share it. Unless that is 0, we cannot tell whose it is. */
static uint64_t find_readable(const struct worker *worker, const int64_t *readings) {
    uint64_t held = 0, shared = 0, readable = 0;
    const struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        uint64_t slots = run->end ? 0 : run->start.gpus;
        shared |= held & slots;
        held |= slots;
    }
    for (size_t slot = 0; slot < worker->node->inventory.gpu_count; slot++)
        if (readings[slot] == 0 || (readings[slot] > 0 && !(shared >> slot & 1)))
            readable |= UINT64_C(1) << slot;
    return readable;
}

static void advance(struct gpu_meter *meter, uint64_t slots, const int64_t *percents, int64_t now) {
    if (!meter->began_at)
        meter->began_at = meter->read_at = meter->reported_at = now;
    int64_t elapsed = now - meter->read_at;
    meter->read_at = now;
    for (size_t slot = 0; slot < MAX_NODE_GPUS && elapsed <= LONGEST_GAP; slot++) {
        if (!(slots >> slot & 1))
            continue;
        meter->measured += elapsed;
        meter->busy_percent += elapsed * min_i64(percents[slot], 100);
    }
}

static bool is_due(const struct gpu_meter *meter, int64_t now) {
    int64_t period = max_i64(SECOND, min_i64((now - meter->began_at) / 5, LONGEST_REPORT_PERIOD));
    return meter->measured > 0 && now - meter->reported_at >= period;
}

void gpu_meters_update(struct worker *worker, const int64_t *percents) {
    uint64_t readable = find_readable(worker, percents);
    int64_t now = clock_since_boot();
    struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        if (run->end || !run->start.gpus)
            continue;
        advance(&run->gpu_meter, run->start.gpus & readable, percents, now);
        if (is_due(&run->gpu_meter, now))
            run_mark_pending(worker, run, PENDING_GPU_USE);
    }
}

void gpu_meters_update_memory(struct worker *worker, const int64_t *used) {
    uint64_t readable = find_readable(worker, used);
    struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        if (run->end || !run->start.gpus || run->start.gpus & ~readable)
            continue;
        int64_t sum = 0;
        for (size_t slot = 0; slot < worker->node->inventory.gpu_count; slot++)
            sum += run->start.gpus >> slot & 1 ? used[slot] : 0;
        struct optional_integer *memory = &run->gpu_meter.memory;
        *memory = (struct optional_integer){true, max_i64(memory->value, sum)};
    }
}

struct gpu_reading *gpu_meter_report(struct run *run) {
    struct gpu_meter *meter = &run->gpu_meter;
    if (meter->measured == 0)
        return NULL;
    meter->reported_at = clock_since_boot();
    return NEW(gpu_reading, meter->began_at, meter->measured, meter->busy_percent / 100);
}
