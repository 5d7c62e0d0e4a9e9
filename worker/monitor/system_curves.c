#include "worker/monitor/system_curves.h"

#include <math.h>

#include "base/clock.h"
#include "protocol/curve_spool.h"
#include "worker/runs/runs.h"

/* A run that ends sooner has no points, and costs nothing. */
#define FIRST_POINT_AGE (5 * SECOND)
/* Both periods grow with a run's age, since most of a large cluster's runs are old. */
#define POINTS_PER_AGE 60
#define SHORTEST_PERIOD (2 * SECOND)
#define LONGEST_PERIOD MINUTE
#define REPORTS_PER_AGE 5
#define LONGEST_REPORT_PERIOD (5 * MINUTE)

static const char *const names[SYSTEM_SERIES_COUNT] = {[SYSTEM_CPU] = SYSTEM_SERIES "cpu",
                                                       [SYSTEM_MEMORY] = SYSTEM_SERIES "memory",
                                                       [SYSTEM_GPU] = SYSTEM_SERIES "gpu",
                                                       [SYSTEM_GPU_MEMORY] =
                                                           SYSTEM_SERIES "gpu_memory"};

static void add_point_at(struct system_curves *curves, int series, int64_t at, double value) {
    struct curve *curve = &curves->pending[series];
    *APPEND(curve->points, curve->count) =
        (struct curve_point){.number = (at - curves->started_at) / SECOND,
                             .time = clock_now() - (clock_since_boot() - at),
                             .step = NAN,
                             .value = value};
}

/* A NaN ends a gap, so that no chart draws a line over it. */
static void add_point(struct system_curves *curves, int series, double value) {
    if (curves->gap_at[series])
        add_point_at(curves, series, curves->gap_at[series], NAN);
    curves->gap_at[series] = 0;
    add_point_at(curves, series, curves->sampled_at, value);
}

static void add_gpu_points(struct system_curves *curves, struct gpu_meter *meter) {
    double measured = (double)(meter->measured - curves->gpu_measured);
    double busy = (double)(meter->busy_percent - curves->gpu_busy_percent);
    if (measured > 0)
        add_point(curves, SYSTEM_GPU, round(busy / measured * 10) / 10);
    if (meter->memory.present)
        add_point(curves, SYSTEM_GPU_MEMORY, (double)meter->memory.value);
    curves->gpu_measured = meter->measured;
    curves->gpu_busy_percent = meter->busy_percent;
    meter->memory = (struct optional_integer){0};
}

static void add_points(struct run *run) {
    struct system_curves *curves = &run->system_curves;
    int64_t cpu_time = max_i64(curves->sampled_cpu_time, curves->cpu_time);
    double cpus =
        (double)(cpu_time - curves->cpu_time) / (double)(curves->sampled_at - curves->point_at);
    add_point(curves, SYSTEM_CPU, round(cpus * 100) / 100);
    if (curves->memory)
        add_point(curves, SYSTEM_MEMORY, (double)curves->memory);
    add_gpu_points(curves, &run->gpu_meter);
    curves->point_at = curves->sampled_at;
    curves->cpu_time = cpu_time;
    curves->memory = 0;
}

static void spool(struct run *run) {
    struct system_curves *curves = &run->system_curves;
    OWNED(buffer_clear) struct buffer lines = {0};
    for (size_t i = 0; i < SYSTEM_SERIES_COUNT; i++)
        curve_spool_add_points(&lines, names[i], &curves->pending[i]);
    run->lost_points |= lines.size && !curve_spool_append(run->folder, &lines);
    system_curves_clear(curves);
    curves->spooled_at = curves->sampled_at;
}

/* Shared pages count once: the exact figure is taken whenever the cheap one passes the peak. */
static int64_t memory_of(const struct sampling *sampling) {
    return sampling->tree.memory > sampling->peak_memory ? sampling->exact_memory
                                                         : sampling->tree.memory;
}

static void take_sample(struct run *run) {
    struct system_curves *curves = &run->system_curves;
    curves->sampled_at = clock_since_boot();
    curves->sampled_cpu_time =
        run->sampling.tree.cpu_time / NANOSECONDS_PER_MILLISECOND - run->setup_cpu_time;
    curves->memory = max_i64(curves->memory, memory_of(&run->sampling));
    if (curves->point_at)
        return;
    /* Of a run that it has adopted, a worker does not know when the CPU time was spent. */
    bool is_adopted = !run->launched_at;
    curves->point_at = is_adopted ? curves->sampled_at : curves->started_at;
    curves->cpu_time = is_adopted ? curves->sampled_cpu_time : 0;
    if (is_adopted && curves->sampled_at - curves->started_at >= FIRST_POINT_AGE)
        for (size_t i = 0; i < SYSTEM_SERIES_COUNT; i++)
            curves->gap_at[i] = curves->sampled_at;
}

void system_curves_update(struct worker *worker, struct run *run) {
    const struct system_curves *curves = &run->system_curves;
    if (!curves->started_at || !run->sampling.running || run->holding)
        return;
    take_sample(run);
    int64_t now = curves->sampled_at, age = now - curves->started_at;
    int64_t period = max_i64(SHORTEST_PERIOD, min_i64(age / POINTS_PER_AGE, LONGEST_PERIOD));
    if (age < FIRST_POINT_AGE || now - curves->point_at < period)
        return;
    add_points(run);
    if (now - curves->spooled_at < min_i64(age / REPORTS_PER_AGE, LONGEST_REPORT_PERIOD))
        return;
    spool(run);
    run_mark_pending(worker, run, PENDING_LOG);
}

void system_curves_finish(struct run *run) {
    const struct system_curves *curves = &run->system_curves;
    if (!curves->spooled_at)
        return;
    if (curves->sampled_at - curves->point_at >= SECOND)
        add_points(run);
    spool(run);
}

void system_curves_clear(struct system_curves *curves) {
    for (size_t i = 0; i < SYSTEM_SERIES_COUNT; i++)
        curve_clear(&curves->pending[i]);
}
