/* Kills the orphaned processes of a run whose keeper is gone. */
#pragma once

#include "worker/runs/runs.h"

/* Sends SIGKILL to those that the monitor had sampled, to those whose environment identifies the
 * attempt, and to their descendants. True if there were none. For the monitor's thread. */
bool orphans_kill(const struct run *run);
