/* Whatever keeps the service from its work, or soon will. GET /cluster and /metrics show this one
 * list, and `doctor` and the dashboard show it from there. */
#pragma once

#include "base/json.h"
#include "job/codes.h"
#include "service/auth/auth.h"

struct own_problems *own_problems_new(void);
void own_problems_free(struct own_problems *problems);

/* For what only this server can see, from any thread. There is one of each code; a change is
 * logged. */
void problems_raise(struct service *service, enum problem_code code, const char *message,
                    const char *hint);
void problems_lift(struct service *service, enum problem_code code);

/* [{"code", "message", "hint", "node"}], in the order of their codes. */
bool problems_list(struct service *service, struct viewer viewer, json_t **out, struct error *err);
