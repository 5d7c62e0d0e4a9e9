/* Which jobs hold what on each node. */
#pragma once

#include "base/json.h"
#include "service/auth/auth.h"

/* Gives each of these nodes, as the API shows them, its "holders". Of a job that the caller may
 * not read, only the amounts are told. */
bool holders_add(struct service *service, const struct caller *caller, json_t *nodes,
                 struct error *err);
