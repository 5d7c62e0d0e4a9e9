/* The variables that tell a job, and the frameworks in it, where its ranks are. */
#pragma once

#include "keeper/keeper.h"

struct rank_layout {
    int rank, count;
    const char *hosts;     /* Their addresses in rank order, joined by commas. */
    int master_port;       /* Or 0 if none was free. */
    const char *interface; /* That has this rank's address, or NULL. */
};

/* Adds them to the launch plan. Those not named JOBSUBMIT_* do not replace an existing value. */
void rank_variables_add(const struct keeper *keeper, const struct rank_layout *layout);
