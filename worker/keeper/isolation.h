/* Tells whether a rank's processes have ever been connected to another rank's node. */
#pragma once

#include "keeper/keeper.h"

/* Looks once, `age` milliseconds into the command, and records any change of ranks_isolated.
 * Returns how soon to look again, or 0 for never. */
int64_t isolation_check(struct keeper *keeper, int64_t age);
