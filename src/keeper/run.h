/* A keeper's whole life: folders, setup, the command, and the record of how it ended. */
#pragma once

#include "protocol/launch.h"

/* `signals` is a signalfd for SIGCHLD, SIGTERM and RECORD_SIGNAL. */
void run_keep(struct launch launch, int wake, int signals);
