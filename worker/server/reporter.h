/* Sends runs' reports to the server. Each request batches whatever became pending while the last
 * was in flight. An end, or a line after a silence, is sent without delay, except in a burst of
 * short jobs. */
#pragma once

#include "worker/server/connection.h"

struct reporter {
    struct connection connection;
    enum report_channel channel;
};

/* A thread's body, given its struct reporter. */
void *reporter_run(void *context);
