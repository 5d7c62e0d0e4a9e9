/* The flags of `jobsubmit pool slurm`. */
#pragma once

#include "base/flags.h"
#include "base/json.h"

struct pool_options {
    const char *name, *dir, *server, *worker_token_file, *worker_program, *partition;
    int64_t max_workers, cpus, gpus, memory; /* Whole CPUs, as Slurm has no others. */
    int64_t time, drain_after, leave_when_idle, join_timeout, interval;
    struct strings resources, labels, prologue, sbatch_flags, worker_flags;
    bool dry_run;
};

extern const struct flag pool_flags[];
extern const struct pool_options pool_defaults;

/* Fills in the defaults that depend on other flags, and refuses what cannot work. */
bool pool_options_complete(struct pool_options *options, struct error *err);
/* The `total` and `labels` that GET /nodes will show for a worker; without `memory` if unstated. */
bool pool_options_shape(const struct pool_options *options, json_t **out, struct error *err);
