/* The right to schedule, which one server has at a time. A thread and a connection of its own keep
 * it, so that it never waits for a pass. */
#pragma once

#include "service/service.h"

/* Returns after its first try. */
struct lease *lease_start(struct service *service);
/* Returns the term, or 0 while another server leads. A scheduler that has ceased to ask is stuck,
 * and its lease is left to run out. */
int64_t lease_term(struct lease *lease);
/* Gives it up, so that another server need not wait for it. */
void lease_stop(struct lease *lease);
