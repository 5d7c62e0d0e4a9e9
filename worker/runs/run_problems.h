/* Runs that the server does not know, and runs that sit in a step of the worker's own. */
#pragma once

#include "worker/runs/runs.h"

/* Sets the node's problems unknown_job and service_stuck. With the lock. */
void run_problems_review(struct worker *worker);
