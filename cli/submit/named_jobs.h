/* The other jobs that a spec names, in `after`, in mounts and in `resume_from`. */
#pragma once

#include "cli/submit/job_request.h"

/* The words for the jobs that it waits for, by field. What is malformed is left to the parser. */
json_t *named_jobs_awaited(const json_t *entry);
/* Puts their whole ids in the request's spec. The names of a pipeline's earlier steps stay. */
bool named_jobs_find(struct cli *cli, const struct job_request *request, struct error *err);
