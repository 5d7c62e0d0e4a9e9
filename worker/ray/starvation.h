/* Watches a Ray inside a job for requests that it will never place: the warning starved_inside.
 *
 * Only Ray's own library can ask, so now and then probe.py runs in the job's Python, with the
 * raylet's variables and as the job's account. It stays outside the job's tree, so that it counts
 * toward neither the job's memory nor its activity. */
#pragma once

#include "worker/worker.h"

struct run;

/* Guarded by the worker's lock. Start with {0}. */
struct starvation {
    char *message, *hint; /* Of the warning, while it holds. */
    bool probing;
    int64_t probe_at;
    size_t next_raylet; /* Round-robin, since a job may have several Rays. */
    int failures;       /* Probes in a row. */
};

/* For the monitor, with the lock: starts a probe on a thread of its own, if one is due. */
void starvation_check(struct worker *worker, struct run *run, int64_t now);
