/* How a worker hands a run to `jobsubmit-keeper`, which waits on a socket and forks for each.
 *
 * A message carries two descriptors: the run's record, locked already so that the run never looks
 * abandoned, and a file in memory with the plan, whose secrets so stay off the disk.
 *
 *   {"run": 17, "folder": "...", "temporary": "...", "checkpoint": "...", "cgroup": null,
 *    "account": {"uid", "gid", "groups"},    null: the worker's own
 *    "argv": [], "variables": {}, "spec": {}, "secrets": {}, "max_log": 0,
 *    "setup": {"program", "variables", "request"}}    null: none is needed */
#pragma once

#include "base/json.h"

/* What a keeper makes in a run's folder, beside the record and the log. */
#define RUN_WORK "work"
#define RUN_SCRATCH "scratch"
#define RUN_SETUP "setup"
#define RUN_SHIELD "shield"

struct launch {
    int record, plan;
};

/* ERROR_UNAVAILABLE if nobody listens any more. */
bool launch_send(int socket, int record, const json_t *plan, struct error *err);
/* False once the worker is gone. */
bool launch_receive(int socket, struct launch *out);
