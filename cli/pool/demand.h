/* How many more workers the queued jobs could use. A pure function of the API's replies. */
#pragma once

#include "job/inventory.h"

/* Of a worker whose memory is left to Slurm, until one has joined. */
#define UNKNOWN_MEMORY INT64_MAX

struct pool_view {
    const json_t *demand, *nodes, *queues; /* The lists of GET /cluster, /nodes and /queues. */
    const struct inventory *worker;
    bool worker_seen; /* Until one has joined, its tools and its kind of GPU are unknown. */
    int64_t room;     /* The pool's maximum, less its workers that have joined and not yet left. */
    int64_t max_workers;
};

/* At most `room`. Adds a sentence to `refusals` for each kind of job that no worker would help. */
int64_t pool_demand_count(const struct pool_view *view, struct strings *refusals);
