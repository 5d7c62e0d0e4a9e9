/* Joins the service, keeps one poll open, and carries out what comes back. */
#pragma once

#include "worker/server/connection.h"

/* A thread's body, given its link. If the first join is refused, it fails the worker. */
void *poller_run(void *context);
/* Tells a server that this worker is stopping. */
void poller_leave(struct worker *worker);
