/* The launch plan: all that a keeper needs for one run. After an upgrade in place, the worker that
 * wrote it may be of an earlier release. */
#pragma once

#include "protocol/setup_messages.h"
#include "protocol/walls_plan.h"

/* A Unix account other than the worker's own. */
struct run_account {
    const char *name;
    int64_t uid, gid;
    struct integers groups;
};

struct launch_plan {
    int64_t run, rank;
    const char *node, *address;
    const char *folder, *temporary, *checkpoint;
    const char *checkpoint_state;   /* NULL from a worker that saves no checkpoints. */
    const char *checkpoint_history; /* As in the assignment. */
    bool may_hold;                  /* Likewise. */
    const char *results;            /* The run's folder, or RUN_RESULTS in it. */
    const char *py_spy;             /* Its path, or NULL. */
    const char *python_package;     /* The folder that ends its PYTHONPATH, or NULL. */
    const char *cgroup;             /* To create for the command, or NULL. */
    struct run_account *account;    /* NULL: the worker's own. */
    struct strings argv;
    struct job_spec spec;
    json_t *variables, *secrets;
    struct setup_request *setup;     /* NULL if the job needs none. */
    struct walls_plan *walls;        /* NULL without a sandbox or an image. */
    int64_t node_memory, gpu_memory; /* For hints; the latter is of its smallest GPU. 0: unknown. */
    json_t *setup_variables;         /* The environment of jobsubmit-setup. */

    /* The worker sets these at the launch. */
    int64_t max_log, warn_after, node_timeout;
    int64_t record_offset; /* Where the record's entries for the keeper begin. */
};

extern const struct message_type run_account_message, launch_plan_message;

/* The limit that is enforced, or 0. */
int64_t launch_plan_memory_limit(const struct launch_plan *launch_plan);
