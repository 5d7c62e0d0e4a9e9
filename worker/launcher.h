/* Starts runs, each under a keeper of its own. */
#pragma once

#include "worker/runs.h"

/* Starts the process that forks keepers. With the lock. */
bool launcher_open(struct worker *worker, struct error *err);
/* Takes on one entry of a poll's "start", which came from `url`. Without the lock. A malformed one
 * fails as its run. */
void launcher_accept(struct worker *worker, const json_t *json, const char *url);
/* Launches a run that still has its plan, unless a dropped run's processes are in its room. With
 * the lock. */
void launcher_try(struct worker *worker, struct run *run);
