/* Reading a job, for a caller who may. */
#pragma once

#include "service/auth/auth.h"

enum access { ACCESS_READ, ACCESS_MANAGE };

/* A job that the caller may not see is not found. */
bool job_find(struct service *service, const struct caller *caller, const char *id,
              enum access access, struct job_record *out, struct error *err);
/* Of a record of store_read_jobs(). */
bool job_check_found(const struct job_record *job, const char *id, struct error *err);
/* Notes, if the caller is a job, that it asks about these jobs before they are done. */
bool job_note_waits(struct service *service, const struct caller *caller, const int64_t *keys,
                    size_t count, struct error *err);
