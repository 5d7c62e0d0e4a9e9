/* How a worker hands a run to `jobsubmit-keeper`, which waits on a socket and finds a keeper for
 * each.
 *
 * A message carries two descriptors: the run's record, locked already so that the run never looks
 * abandoned, and a file in memory with the plan, whose secrets so stay off the disk.
 *
 *   {"run": 17, "rank": 0, "node": "gpu-2", "address": "10.0.0.2",
 *    "folder": "...", "temporary": "...", "checkpoint": "...", "cgroup": null,
 *    "results": "...",                       the run's folder, or RUN_RESULTS in it
 *    "account": {"name", "uid", "gid", "groups"},    null: the worker's own
 *    "argv": [], "variables": {}, "spec": {}, "secrets": {},
 *    "max_log": 0, "warn_after": 30, "node_timeout": 60,
 *    "record_offset": 0,                     where the entries for the keeper begin
 *    "own_variables": {},                    those of jobsubmit-setup
 *    "setup": {}}                            its request; null: none is needed */
#pragma once

#include "base/json.h"

/* What a keeper makes in a run's folder, beside the record and the log. */
#define RUN_WORK "work"
#define RUN_SCRATCH "scratch"
#define RUN_SETUP "setup"
#define RUN_SHIELD "shield"
#define RUN_RESULTS "results" /* For an account that may not write to the run's folder itself. */
/* Empty folders that an earlier run has left (worker/spares.h), to be moved to their places. */
#define RUN_SPARE_TEMPORARY "spare-temporary"
#define RUN_SPARE_CHECKPOINT "spare-checkpoint"
#define RUN_RELAYED_PROGRESS "progress.checked"
#define RUN_KEPT "kept" /* Marks a folder that stays for KEPT_DAYS after this was last changed. */
#define KEPT_DAYS 7

/* What a job finds, or leaves, in the plan's "results". */
#define RUN_OUTPUTS "outputs"
#define RUN_RESULT "result.json"
#define RUN_PROGRESS "progress.json"

struct launch {
    int record, plan;
};

/* ERROR_UNAVAILABLE if nobody listens any more. */
bool launch_send(int socket, int record, const json_t *plan, struct error *err);
/* Hands on one that was received. */
bool launch_forward(int socket, struct launch launch);
/* False once the worker is gone. */
bool launch_receive(int socket, struct launch *out);

/* How a keeper that is free gives the waiting process a socket for its next launch. Taking gives
 * -1 if there is none. */
bool launch_offer(int socket, int channel);
int launch_take_offer(int socket);
