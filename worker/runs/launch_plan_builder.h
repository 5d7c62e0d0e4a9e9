/* Builds a keeper's launch plan from the server's assignment. */
#pragma once

#include "protocol/record.h"
#include "worker/node/node.h"

/* Also gives the record's first entry. Both start as zero, and need clearing even after a failure.
 * ERROR_INVALID and ERROR_NOT_FOUND are the job's own problems, and any other is the node's. */
bool launch_plan_build(const struct node *node, const struct assignment *assignment,
                       const char *folder, const char *url, struct launch_plan *launch_plan,
                       struct run_start *start, struct error *err);
