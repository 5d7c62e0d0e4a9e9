/* How a worker passes a run to the fork server, `jobsubmit-keeper`, over a Unix socket.
 *
 * A message carries two descriptors: the run's record, locked already so that the run never looks
 * abandoned, and a memfd with the launch plan, whose secrets so stay off the disk. */
#pragma once

#include "protocol/launch_plan.h"

/* What a keeper makes in a run's folder, beside the record and the log. */
#define RUN_WORK "work"
#define RUN_WORK_OVERLAY "work-overlay" /* The kernel's own, where `work` is an overlay. */
#define RUN_SCRATCH "scratch"
#define SITE_FOLDER "site" /* In that: the job's sitecustomize. */
#define RUN_SETUP "setup"
/* Copies of datasets, where nothing can be mounted; and in `scratch`, mounted jobs' outputs. */
#define RUN_MOUNTS "mounts"
#define RUN_OVERLAY "shield"  /* The name that release 0.1.0 gave it. */
#define RUN_WALLS "walls"     /* Where its roots are put together, with its changes to an image. */
#define RUN_HOME "home"       /* Of a sandbox. */
#define RUN_RESULTS "results" /* For an account that may not write to the run's folder itself. */
/* Empty folders that an earlier run has left (worker/runs/spare_folders.h), to be moved into
 * place. */
#define RUN_SPARE_TEMPORARY "spare-temporary"
#define RUN_SPARE_CHECKPOINT "spare-checkpoint"
#define RUN_RELAYED_PROGRESS "progress.checked"
#define RUN_KEPT "kept" /* Marks a folder that stays for KEPT_DAYS after this was last changed. */
#define KEPT_DAYS 7

/* What a job finds, or leaves, in the launch plan's `results`. */
#define RUN_OUTPUTS "outputs"
#define RUN_RESULT "result.json"
#define RUN_PROGRESS "progress.json"
#define RUN_METRICS "metrics.jsonl"

struct launch {
    int record, launch_plan;
};

/* ERROR_UNAVAILABLE if nobody listens any more. */
bool launch_send(int socket, int record, const struct launch_plan *launch_plan, struct error *err);
/* False once the worker is gone. */
bool launch_receive(int socket, struct launch *out);

/* Closes the descriptor. */
bool launch_read_plan(int file, struct launch_plan *out, struct error *err);
