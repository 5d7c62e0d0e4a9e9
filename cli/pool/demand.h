/* How many more workers the queued jobs could use. A pure function of the API's replies. */
#pragma once

#include "base/json.h"
#include "base/string_list.h"

struct pool_view {
    const json_t *demand, *nodes, *queues; /* The lists of GET /cluster, /nodes and /queues. */
    /* A worker of the pool, as GET /nodes shows one. Until one has joined it has no `tools`. */
    const json_t *worker;
    int64_t room; /* The pool's maximum, less its workers that have joined and not yet left. */
    int64_t max_workers;
};

/* At most `room`. Adds a sentence to `refusals` for each kind of job that no worker would help. */
int64_t pool_demand_count(const struct pool_view *view, struct strings *refusals);
