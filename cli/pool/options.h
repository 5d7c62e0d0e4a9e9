/* The flags of `jobsubmit pool slurm`. */
#pragma once

#include "base/flags.h"
#include "job/inventory.h"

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
/* What a worker will have, as far as the flags say. The caller clears it even after an error. */
bool pool_options_inventory(const struct pool_options *options, struct inventory *out,
                            struct error *err);
