/* What has become of the pool's workers. Slurm's queue is the record: all that is kept here only
 * serves to notice changes, and a pool that starts again does without it. */
#pragma once

#include "cli/pool/slurm.h"

struct pool_worker {
    struct slurm_job job;
    /* It started between these two, on the monotonic clock; 0: unknown. */
    int64_t pending_at, running_since;
    bool joined, was_usable, had_work;
    bool withdrawn, timed_out; /* Why we cancelled it. */
    char trouble[256];         /* Its node's, when last seen. */
};

struct pool_workers {
    const struct pool_options *options;
    const struct slurm *slurm;
    struct pool_worker *items; /* Those that have not ended. */
    size_t count;
    int failures; /* Since a worker last did its work. */
    int64_t failed_at;
    struct error last_failure;
};

/* Updates the workers from Slurm's jobs and the server's nodes, and logs what has changed. */
void pool_workers_update(struct pool_workers *workers, const struct slurm_job *jobs, size_t count,
                         const json_t *nodes);
/* `submitted_at` is 0 for a job that an earlier pool submitted. */
void pool_workers_add(struct pool_workers *workers, int64_t id, int64_t submitted_at);
void pool_workers_note_failure(struct pool_workers *workers, const struct error *failure);
/* Cancels up to `count` of the pending ones, the newest first. */
void pool_workers_withdraw(struct pool_workers *workers, int64_t count);
/* The id of the Slurm job behind a node of GET /nodes, or 0 if that is not one of the pool's. */
int64_t pool_workers_job_of(const struct pool_workers *workers, const json_t *node);
struct pool_worker *pool_workers_find(const struct pool_workers *workers, int64_t id);
