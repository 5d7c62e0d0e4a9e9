/* The work that concurrent submissions, and concurrent polls, share (see route_gatherer). */
#pragma once

#include "api/http/request.h"
#include "service/submit/submit.h"

/* These take over request->ahead, and are submit_jobs() and job_find() for such a request. */
bool gathered_submission(struct request *request, struct submitted *out, struct error *err);
bool gathered_job(struct request *request, struct job_record *out, struct error *err);
