/* TCP connections from each keeper of a gang to each other, which show that the ranks can reach one
 * another. The kernel keeps probing them, so they need neither a worker nor a keeper that is awake.
 *
 * A function here that returns false has either found a broken link, and set the keeper's
 * `broken_link`, or seen that the run is stopped. */
#pragma once

#include "keeper/keeper.h"

/* Listens at this node's address, and gives that with the port. */
bool links_listen(struct keeper *keeper, struct address *own);
/* Connects to every other member, and greets it. The other keeper need not be ready. */
bool links_dial(struct keeper *keeper);
/* Once all have dialled: checks that the greetings have come here, and not to some other host. */
bool links_hear(struct keeper *keeper);
/* For when the gang's `link_events` is readable. */
void links_take_events(struct keeper *keeper);
/* Waits once for a signal, an order or a link's event, until a clock_monotonic() deadline. Returns
 * whether `fd`, which may be -1, has one of the events. */
bool links_wait(struct keeper *keeper, int fd, short events, int64_t deadline);
