/* Starts runs, each under a keeper of its own. */
#pragma once

#include "worker/runs/runs.h"

/* Starts the fork server, jobsubmit-keeper. With the lock. */
bool dispatch_start_fork_server(struct worker *worker, struct error *err);
/* Accepts one entry of a poll's "start", which came from `url`. If it is malformed, its run fails.
 * Without the lock. */
void dispatch_assignment(struct worker *worker, const json_t *json, const char *url);
/* Launches a run that has not been launched, unless a dropped run's processes still use the
 * resources that it needs. With the lock. */
void dispatch_try_launch(struct worker *worker, struct run *run);
