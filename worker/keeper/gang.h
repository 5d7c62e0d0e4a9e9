/* How the ranks of a gang get ready together. They meet at three barriers: to learn each other's
 * addresses, once all have dialled, and after setup. A job on one node passes straight through.
 *
 * Where these return false, the verdict is set or the keeper is stopped. */
#pragma once

#include "keeper/verdict.h"

/* Before setup: checks the network, and gives the job the variables that say where its ranks are.
 */
bool gang_meet(struct keeper *keeper);
/* After it: waits for the others, and checks that all have the same digests as rank 0. */
bool gang_start(struct keeper *keeper, const struct setup_digests *digests,
                struct verdict *verdict);
/* After the command: a rank that has only lost its peer lets that one's failure come first. */
void gang_yield_blame(struct keeper *keeper, struct verdict *verdict);
