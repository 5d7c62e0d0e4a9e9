/* The variables that tell a job, and the frameworks in it, where its ranks are. */
#pragma once

#include "keeper/keeper.h"

struct placement {
    int rank, count;
    const char *hosts;     /* Their addresses in rank order, joined by commas. */
    int master_port;       /* Or 0 if none was free. */
    const char *interface; /* That has this rank's address, or NULL. */
};

/* Adds them to the plan. Those that are not named JOBSUBMIT_* yield to a value that is there. */
void placement_publish(const struct keeper *keeper, const struct placement *placement);
