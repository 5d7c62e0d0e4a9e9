/* Keeps the runs' parent cgroup fit for use, and names it when it is not. */
#pragma once

#include "worker/worker.h"

/* Moves the fork server, and so all later keepers, under that cgroup. Whoever stops it then tells
 * them too, so that a job which saves and exits is not taken for finished. With the lock. */
void limits_enrol_fork_server(struct worker *worker);
/* Sets or clears the problem limits_not_enforced. With the lock. */
void limits_check(struct worker *worker);
