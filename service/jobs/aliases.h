/* Names that a client chooses for its jobs and packages, as Ray's does. Each owner has their own.
 * A job gets its alias through struct submission, with a document that is kept beside it. */
#pragma once

#include "service/files/packages.h"
#include "service/jobs/find.h"

/* As job_find, by an alias or else by id. */
bool aliases_find_job(struct service *service, const struct caller *caller, const char *name,
                      enum access access, struct job_record *out, struct error *err);
/* Checks and stores the upload, and makes `name` stand for it. */
bool aliases_put_package(struct service *service, const struct caller *caller, const char *name,
                         const struct upload *upload, struct error *err);
/* The package then stays as if it had been uploaded now. */
bool aliases_use_package(struct service *service, const struct caller *caller, const char *name,
                         struct package_id *out, struct error *err);
