/* A worker on a borrowed machine exits by itself: --leave-when-idle and --drain-after. Both
 * functions need the lock. */
#pragma once

#include "worker/worker.h"

/* The node's problem once --drain-after has passed, else NULL. */
char *auto_exit_problem(const struct worker *worker, int64_t now);
/* Whether it holds no run and should leave. The server may have assigned one all the same. */
bool auto_exit_is_due(const struct worker *worker, int64_t now);
