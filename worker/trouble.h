/* Why this node must get no new work. A broken node fails jobs at once, so it always has room, and
 * would otherwise swallow the whole queue. */
#pragma once

#include "worker/worker.h"

/* A launch failed through the node's own fault; a command has started. Both with the lock. */
void trouble_note_fault(struct worker *worker, const char *message);
void trouble_note_launch(struct worker *worker);
/* Looks at the node, and sets or clears its trouble. Without the lock. */
void trouble_review(struct worker *worker);
