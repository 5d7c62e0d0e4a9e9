/* Drafts as the database's routines take them. */
#pragma once

#include "service/service.h"
#include "service/submit/draft.h"

/* Zero it first, and clear it whatever happens. */
struct new_jobs {
    struct buffer list, specs; /* The first two arguments of insert_jobs() and submit_jobs(). */
    struct arrival *arrivals;
    size_t count;
};

void new_jobs_add(struct new_jobs *jobs, const struct service *service, const struct origin *origin,
                  const struct draft *draft);
/* Stores jobs that need no check, and hands them to the scheduler. Gives a row for each. */
bool new_jobs_insert(struct new_jobs *jobs, struct service *service, struct rows **out,
                     struct error *err);
void new_jobs_clear(struct new_jobs *jobs);

/* For a sweep: as an item of submit_jobs()'s `sweeps`. `item` is its place in the batch, from 1. */
void new_jobs_write_trials(const struct origin *origin, const struct draft *draft, size_t item,
                           struct buffer *out);
