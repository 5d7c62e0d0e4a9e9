/* Turns what the server assigns into what a keeper needs. */
#pragma once

#include "worker/node.h"

/* The record's first entry: all that a later worker must know of the run, and no secret. */
json_t *plan_describe(const struct node *node, const json_t *assignment, const char *folder);
/* The plan of protocol/launch.h. ERROR_INVALID and ERROR_NOT_FOUND are the job's own problems, and
 * any other is the node's. */
bool plan_make(const struct node *node, const json_t *assignment, const json_t *start,
               const char *folder, const char *url, json_t **out, struct error *err);
