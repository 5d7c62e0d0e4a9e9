/* The cluster's use and queue depth over the last week. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "service/service.h"

#define HISTORY_PERIOD (10 * SECOND)
#define HISTORY_KEPT (7 * DAY)

/* Stores how things stand, unless this period has its sample already, and forgets old ones. */
bool cluster_history_sample(struct service *service, struct store *store, struct error *err);
/* Adds {"step", "samples"} for the last `span`, averaged over steps so that there are few. */
bool cluster_history_read(struct service *service, int64_t span, struct buffer *out,
                          struct error *err);
