/* The processes of a run whose keeper is gone. */
#pragma once

#include "worker/runs.h"

/* Sends SIGKILL to those that the monitor had counted, to those whose environment names the
 * attempt, and to their descendants. True if there were none. For the monitor's thread. */
bool strays_kill(const struct run *run);
