/* A job's curves, as replies show them. */
#pragma once

#include "service/jobs/find.h"

struct curves_query {
    const char *series; /* A list with commas, or NULL for all. */
    int64_t points;     /* At most, of each series; 0 for all that are kept. */
    int64_t attempt;    /* Or 0. */
    int64_t rank;
};

/* Adds the members of a JSON object, without its braces. */
bool curves_write(struct service *service, const struct job_record *job,
                  const struct curves_query *query, struct buffer *out, struct error *err);
