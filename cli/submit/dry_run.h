/* Asking the server about a job whose files it does not have, and showing the answer. */
#pragma once

#include "cli/submit/job_request.h"

/* The server refuses packages that it lacks, and a dry run uploads none. So it is asked about the
 * same job with stand-ins, which it never opens, and the answer gets the real ids back. */
json_t *dry_run_spec(const struct job_request *request);
void dry_run_restore_packages(const struct job_request *request, json_t *job);

void dry_run_print_uploads(const struct uploads *uploads);
/* `step_spec` is what was asked for, if it is a pipeline's step; else NULL. */
void dry_run_print_job(const json_t *job, const json_t *step_spec);
/* Adds `packages` to the reply, and prints it. */
void dry_run_print_json(json_t *reply, const struct uploads *uploads);
