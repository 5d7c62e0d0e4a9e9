/* A job in Ray's words. */
#pragma once

#include "api/http/request.h"
#include "service/jobs/find.h"

/* Ray's JobDetails. `aliases` has the job's alias in that row, or no rows. */
json_t *ray_details(const struct request *request, const struct job_record *job,
                    const struct rows *aliases, int row);
/* Its message and its hint, of a warning or a failure. */
void ray_add_explained(struct buffer *out, const json_t *trouble);
