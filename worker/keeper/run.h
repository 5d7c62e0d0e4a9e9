/* A keeper's work on one run: folders, setup, the command, and the record of how it ended. */
#pragma once

#include "protocol/launch.h"

/* `signals` is a signalfd for SIGCHLD, SIGTERM and RECORD_SIGNAL. Returns whether this process
 * may keep another run. */
bool run_keep(struct launch launch, int wake, int signals);
