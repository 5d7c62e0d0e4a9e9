/* A job in Ray's words. */
#pragma once

#include "api/http/request.h"
#include "service/jobs/find.h"
#include "store/lists.h"

/* Ray's JobDetails. `alias` is NULL for a job that came another way. */
json_t *ray_details(const struct request *request, const struct job_record *job,
                    const struct aliased_job *alias);
/* Its message and its hint, of a warning or a failure. */
void ray_add_explained(struct buffer *out, const json_t *explained);
