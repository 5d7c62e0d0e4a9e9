/* How the ranks of a gang start together. They pass three barriers: to exchange addresses, once all
 * have connected, and after setup. A job on one node skips them.
 *
 * Where these return false, the outcome is set or the keeper is stopped. */
#pragma once

#include "keeper/outcome/outcome.h"

/* Before setup: checks the network, and gives the job the variables that say where its ranks are.
 */
bool gang_connect(struct keeper *keeper);
/* After it: waits for the others, and checks that all have the same digests as rank 0. */
bool gang_start(struct keeper *keeper, const struct setup_digests *digests,
                struct outcome *outcome);
/* After the command: a rank that failed only because it lost a peer waits, so that the peer's
 * failure is recorded as the first. */
void gang_wait_for_root_cause(struct keeper *keeper, struct outcome *outcome);
