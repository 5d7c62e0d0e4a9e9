/* A run's CPU, memory and GPUs over time, from the samples that the monitors take anyway. Callers
 * hold the worker's lock. */
#pragma once

#include "job/curve.h"

struct worker;
struct run;

enum { SYSTEM_CPU, SYSTEM_MEMORY, SYSTEM_GPU, SYSTEM_GPU_MEMORY, SYSTEM_SERIES_COUNT };

/* Its times are by clock_since_boot(). */
struct system_curves {
    int64_t started_at; /* Of the command; 0 if its keeper is of an earlier release. */
    int64_t sampled_at, point_at, spooled_at;
    int64_t cpu_time, gpu_measured, gpu_busy_percent; /* The totals at the last point. */
    int64_t sampled_cpu_time, memory;                 /* Since then: the latest, and the most. */
    /* When a restarted worker took the run back, for each series that has had no point since. */
    int64_t gap_at[SYSTEM_SERIES_COUNT];
    /* The server's cost is by pieces and not by points, so these wait here. */
    struct curve pending[SYSTEM_SERIES_COUNT];
};

/* After each sample of its processes. */
void system_curves_update(struct worker *worker, struct run *run);
/* Spools the rest, with a last point, at the end of the run or of this worker. */
void system_curves_finish(struct run *run);
void system_curves_clear(struct system_curves *curves);
