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

static void add_point(struct buffer *lines, const char *name, int64_t age, double value) {
    struct curve_point point = {
        .number = age / SECOND, .time = clock_now(), .step = NAN, .value = value};
    curve_spool_add_points(lines, name, &(struct curve){&point, 1});
}

static void add_gpu_points(struct buffer *lines, struct run *run, int64_t age) {
    struct system_curves *curves = &run->system_curves;
    struct gpu_meter *meter = &run->gpu_meter;
    double measured = (double)(meter->measured - curves->gpu_measured);
    double busy = (double)(meter->busy_percent - curves->gpu_busy_percent);
    if (measured > 0)
        add_point(lines, SYSTEM_SERIES "gpu", age, round(busy / measured * 10) / 10);
    if (meter->memory.present)
        add_point(lines, SYSTEM_SERIES "gpu_memory", age, (double)meter->memory.value);
    curves->gpu_measured = meter->measured;
    curves->gpu_busy_percent = meter->busy_percent;
    meter->memory = (struct optional_integer){0};
}

static void write_points(struct run *run) {
    struct system_curves *curves = &run->system_curves;
    int64_t now = curves->sampled_at, age = now - curves->started_at;
    int64_t cpu_time = max_i64(curves->sampled_cpu_time, curves->cpu_time);
    double cpus = (double)(cpu_time - curves->cpu_time) / (double)(now - curves->written_at);
    OWNED(buffer_clear) struct buffer lines = {0};
    add_point(&lines, SYSTEM_SERIES "cpu", age, round(cpus * 100) / 100);
    if (curves->memory)
        add_point(&lines, SYSTEM_SERIES "memory", age, (double)curves->memory);
    add_gpu_points(&lines, run, age);
    run->lost_points |= !curve_spool_append(run->folder, &lines);
    curves->written_at = now;
    curves->cpu_time = cpu_time;
    curves->memory = 0;
}

/* Shared pages count once: the exact figure is taken whenever the cheap one passes the peak. */
static int64_t memory_of(const struct sampling *sampling) {
    return sampling->tree.memory > sampling->peak_memory ? sampling->exact_memory
                                                         : sampling->tree.memory;
}

void system_curves_update(struct worker *worker, struct run *run) {
    struct system_curves *curves = &run->system_curves;
    if (!curves->started_at || !run->sampling.running || run->holding)
        return;
    int64_t now = clock_since_boot(), age = now - curves->started_at;
    curves->sampled_at = now;
    curves->sampled_cpu_time =
        run->sampling.tree.cpu_time / NANOSECONDS_PER_MILLISECOND - run->setup_cpu_time;
    /* Of a run that it has adopted, a worker does not know when the CPU time was spent. */
    if (!curves->written_at) {
        bool is_adopted = !run->launched_at;
        curves->written_at = is_adopted ? now : curves->started_at;
        curves->cpu_time = is_adopted ? curves->sampled_cpu_time : 0;
    }
    curves->memory = max_i64(curves->memory, memory_of(&run->sampling));
    int64_t period = max_i64(SHORTEST_PERIOD, min_i64(age / POINTS_PER_AGE, LONGEST_PERIOD));
    if (age < FIRST_POINT_AGE || now - curves->written_at < period)
        return;
    write_points(run);
    if (now - curves->reported_at >= min_i64(age / REPORTS_PER_AGE, LONGEST_REPORT_PERIOD)) {
        curves->reported_at = now;
        run_mark_pending(worker, run, PENDING_LOG);
    }
}

void system_curves_finish(struct run *run) {
    const struct system_curves *curves = &run->system_curves;
    if (curves->reported_at && curves->sampled_at - curves->written_at >= SECOND)
        write_points(run);
}
