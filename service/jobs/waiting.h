/* Why a queued job waits, and the warnings that follow. Worked out when read, from the plan, so
 * that a change in load rewrites no rows. */
#pragma once

#include "queue/explain.h"
#include "service/jobs/find.h"

struct warning {
    const char *code;
    char *message, *hint;
    int64_t since;
};

struct waiting {
    const char *reason;
    struct explanation why;
    struct warning warning; /* Its code is NULL if none holds. */
};

/* Names only the jobs of the owner `reader`, unless that is NULL. The job's `spec` may be NULL if
 * its shape is in the plan; false if it is not. */
bool waiting_explain(struct service *service, const struct job_record *job, const char *reader,
                     struct waiting *out);
/* As plan_why(). */
json_t *waiting_explain_fully(struct service *service, const struct job_record *job,
                              const char *reader);
void waiting_clear(struct waiting *waiting);
/* Of a spec as accepted. */
int64_t job_shape_id(const struct job_spec *spec, const struct job_record *job);
