/* A full mesh of TCP connections between a gang's keepers, which shows that the ranks can reach one
 * another. TCP keepalive watches them, so they need neither a worker nor a keeper that is awake.
 *
 * A function here that returns false has either found a broken link, and set the keeper's
 * `broken_link`, or seen that the run is stopped. */
#pragma once

#include "keeper/keeper.h"

/* Listens at this node's address, and gives that with the port. */
bool links_listen(struct keeper *keeper, struct address *own);
/* Connects to every other member, and sends a handshake. The other keeper need not be ready. */
bool links_connect(struct keeper *keeper);
/* Once all have connected: checks that their handshakes came here, and not to some other host. */
bool links_accept(struct keeper *keeper);
/* For when the gang's `link_events` is readable. */
void links_take_events(struct keeper *keeper);
/* Waits once for a signal or a link's event, until a clock_monotonic() deadline. Returns whether
 * `fd`, which may be -1, has one of the events. */
bool links_wait(struct keeper *keeper, int fd, short events, int64_t deadline);
