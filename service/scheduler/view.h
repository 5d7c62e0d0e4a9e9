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
};

struct scheduler_view {
    struct snapshot snapshot;
    const struct node_facts *nodes; /* One for each of the snapshot's. */
    struct plan *plan;
    pthread_mutex_t *mutex; /* Held to use the view, and to replace it. */
};

/* `OWNED(view_unlock) struct scheduler_view *view = view_lock(service);` */
struct scheduler_view *view_lock(struct service *service);
void view_unlock(struct scheduler_view **view);
const struct queue_settings *view_find_queue(const struct scheduler_view *view, const char *name);
