/* A schedule's jobs are stored as they were asked for, so that each tick gets its queue's defaults
 * and its datasets' versions anew. Only their secrets lie apart, sealed. */
#pragma once

#include "service/service.h"
#include "store/schedules.h"

/* The batch that each tick submits, from the `jobs` of a request. Several jobs are a pipeline,
 * whose id follows from the key, which may be NULL. */
bool scheduled_jobs_batch(const char *name, const json_t *jobs, const char *idempotency_key,
                          json_t **out, struct error *err);
/* Takes the secrets out of a request's valid `jobs`, and leaves their names. */
void scheduled_jobs_seal(const struct service *service, struct schedule_name name, json_t *jobs,
                         struct buffer *out);
/* The batch, from what is stored. */
bool scheduled_jobs_unseal(const struct service *service, const struct stored_schedule *schedule,
                           const char *idempotency_key, json_t **out, struct error *err);
