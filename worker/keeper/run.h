/* A keeper's work on one run: folders, setup, the command, and the record of how it ended. */
#pragma once

#include "protocol/launch.h"

/* For a process of its own, which exits afterwards and so releases all that the run holds.
 * `signals` is a signalfd for SIGCHLD, SIGTERM and RECORD_SIGNAL. */
void run_keep(struct launch launch, int wake, int signals);
