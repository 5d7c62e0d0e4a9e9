/* In a batch, `after` and job: mounts may name an earlier entry. `names` is an object that starts
 * empty, and has the ids of the entries so far. */
#pragma once

#include "base/json.h"

#define MAX_BATCH 1000

/* `name` may be NULL. */
void batch_names_add(json_t *names, const char *name, const char *id);
/* Gives the request with ids in place of those names. Any other word is left to the spec's parser.
 * Refuses a name that two entries have. */
bool batch_names_resolve(const json_t *names, json_t *request, json_t **out, struct error *err);
