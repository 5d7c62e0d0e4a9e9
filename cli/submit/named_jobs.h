/* The other jobs that a spec names, in `after`, in mounts and in `resume_from`. */
#pragma once

#include "cli/submit/job_request.h"

/* JOB or JOB:ON as an object. */
json_t *read_dependency(const char *word);
/* Puts their whole ids in the request's spec. The names of a pipeline's earlier steps stay. */
bool named_jobs_find(struct cli *cli, const struct job_request *request, struct error *err);
