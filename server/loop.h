/* A thread that takes a step again and again, until it is stopped. */
#pragma once

#include "service/notify/wakeups.h"

/* `step` gives the clock_monotonic() time of the next. A change of the topic, or of everything,
 * brings that forward. */
struct loop *loop_start(struct wakeups *wakeups, struct topic topic, int64_t (*step)(void *context),
                        void *context);
/* Waits for the step in progress. */
void loop_stop(struct loop *loop);
