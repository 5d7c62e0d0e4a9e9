/* An idle Ray has some twenty processes doing background work. That is not the job's own activity,
 * and must not hide a stall. */
#pragma once

#include "base/proc.h"

enum ray_role {
    RAY_NONE,
    RAY_WORKER, /* It runs a task or an actor, beside Ray's own threads. */
    RAY_DAEMON
};

/* Start with {0}. */
struct ray_overhead {
    enum ray_role role;
    int64_t credit, credited_at;
};

bool ray_is_raylet(const struct proc_stat *process);
bool ray_is_head(const struct proc_stat *process);
/* Updates the role, and returns how many of the nanoseconds that the process has just used are
 * Ray's background work. */
int64_t ray_overhead_discount(struct ray_overhead *overhead, const struct proc_stat *process,
                              int64_t used, int64_t now);
