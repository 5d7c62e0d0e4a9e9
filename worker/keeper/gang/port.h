/* A TCP port that is one job's own. */
#pragma once

/* Returns a port that is free now, or 0. No other keeper on this machine, whichever worker it
 * belongs to, gives out the same one until the caller has exited. */
int port_reserve(void);
