/* Keeps each stored curve within its bounds. */
#pragma once

#include "store/store.h"

/* Thins a batch of those that have grown. It is safe from any number of servers. */
bool thinning_step(struct store *store, bool *more, struct error *err);
