/* The scheduling loop. It runs in every server, so that each can explain any wait and take over at
 * once; only the one that holds the lease acts. */
#pragma once

#include "service/service.h"

struct scheduler;

/* Returns after its first pass. */
bool scheduler_start(struct service *service, struct scheduler **out, struct error *err);
/* Gives up the lease, so that another server need not wait for it. */
void scheduler_stop(struct scheduler *scheduler);
