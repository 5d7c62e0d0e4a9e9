/* The pool's jobs in Slurm, through sbatch, squeue and scancel. */
#pragma once

#include "cli/cli.h"

/* How one worker is submitted. */
struct slurm {
    char *dir, *job_name;
    struct strings sbatch; /* The whole command. */
    char *script_path, *script;
    struct strings environment;
};

enum slurm_phase { SLURM_PENDING, SLURM_RUNNING, SLURM_ENDED };

struct slurm_job {
    int64_t id;
    enum slurm_phase phase;
    char state[32], reason[256]; /* In Slurm's words. */
    int64_t listed_at;           /* On the monotonic clock; Slurm's answer is no older. */
};

void slurm_describe(const struct pool_options *options, const struct endpoint *endpoint,
                    struct slurm *out);
/* Checks for Slurm's commands, and writes the script. */
bool slurm_prepare(const struct slurm *slurm, struct error *err);
void slurm_clear(struct slurm *slurm);

/* Appends this user's jobs of the pool's name; those that have ended stay for a few minutes. */
bool slurm_list(const struct slurm *slurm, struct slurm_job **jobs, size_t *count,
                struct error *err);
bool slurm_submit(const struct slurm *slurm, int64_t *id, struct error *err);
/* With `only_pending`, a job that has started meanwhile is left alone. */
bool slurm_cancel(const struct slurm *slurm, int64_t id, bool only_pending, struct error *err);
char *slurm_log_path(const struct slurm *slurm, int64_t id);
