/* A run's CPU, memory and GPUs over time, from the samples that the monitors take anyway. Callers
 * hold the worker's lock. */
#pragma once

#include <stdint.h>

struct worker;
struct run;

/* Its times are by clock_since_boot(). */
struct system_curves {
    int64_t started_at; /* Of the command; 0 if its keeper is of an earlier release. */
    int64_t sampled_at, written_at, reported_at;
    int64_t cpu_time, gpu_measured, gpu_busy_percent; /* The totals at the last point. */
    int64_t sampled_cpu_time, memory;                 /* Since then: the latest, and the most. */
};

/* After each sample of its processes. */
void system_curves_update(struct worker *worker, struct run *run);
/* Adds a last point, at the run's end. */
void system_curves_finish(struct run *run);
