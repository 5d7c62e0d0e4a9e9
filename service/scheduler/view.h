/* The scheduler's latest snapshot and plan, from which any server explains any wait. Every server
 * plans; only the leader acts on the plan. */
#pragma once

#include <pthread.h>

#include "protocol/message.h"
#include "queue/explain.h"

struct service;

/* From a node's latest heartbeat. */
struct node_vitals {
    struct optional_integer free_disk, clock_ahead;
};

/* What a snapshot's node is shown with, beside what the planner needs. */
struct node_facts {
    int64_t key, revision;
    const char *address, *version;
    int64_t seen_at;
    struct node_vitals vitals;
    bool departed, in_outage;
    uint64_t drained_gpus;
    const json_t *problems; /* As its worker sent them, or NULL. */
    const char *conflict;
};

struct scheduler_view {
    struct snapshot snapshot;
    const struct node_facts *nodes; /* One for each of the snapshot's. */
    struct plan *plan;
    int64_t up_to_date_at;  /* By clock_monotonic(): when no planned start was left undone. */
    pthread_mutex_t *mutex; /* Held to use the view, and to replace it. */
};

/* `OWNED(view_unlock) struct scheduler_view *view = view_lock(service);` */
struct scheduler_view *view_lock(struct service *service);
void view_unlock(struct scheduler_view **view);
/* For how long this server has not planned, or the leader has not made a start that it plans. */
int64_t view_lag(const struct scheduler_view *view);
const struct queue_settings *view_find_queue(const struct scheduler_view *view, const char *name);
