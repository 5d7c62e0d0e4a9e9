/* Ray's Jobs API. It only translates: into the public keys of a spec, and back from a job. */
#pragma once

#include "api/http/route.h"
#include "service/jobs/find.h"

/* The release whose client the tests run. */
#define RAY_VERSION "2.61.0"

/* jobs.c */
route_handler ray_get_version, ray_get_health, ray_check_package, ray_put_package, ray_post_job,
    ray_get_jobs, ray_get_job, ray_post_stop, ray_delete_job;
/* logs.c */
route_handler ray_get_logs, ray_tail_logs;

/* The job that the path names, by its submission id or by ours. */
bool ray_find_job(struct request *request, enum access access, struct job_record *out,
                  struct error *err);
