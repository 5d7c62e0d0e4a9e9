/* For the records that begin with a job. Private to store/. */
#pragma once

#include "store/jobs.h"
#include "store/query.h"

extern const struct columns job_columns;

/* As query_all(), and sets each job's state. */
bool query_jobs(struct store *store, struct query query, const struct columns *columns,
                void *records, struct error *err);
