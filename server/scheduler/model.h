/* The scheduler's copy of the cluster: nodes, queues, the jobs that hold room, and the first few
 * waiting jobs of each shape. It is kept up to date by reading only what has changed.
 *
 * Only the leader gives room away, and it learns of its own assignments before its next pass. So
 * a model that is out of date has too little room free, never too much. */
#pragma once

#include "base/map.h"
#include "server/scheduler/keyed_list.h"
#include "service/service.h"
#include "store/scheduling.h"
#include "store/store.h"

#define WARM_KEYS 16

/* What a node said of itself when it joined. */
struct node_details {
    int64_t revision;
    char *name, *address, *version;
    struct inventory inventory;
};

struct model_node {
    int64_t key;
    struct node_details *details;
    bool draining, departed;
    char *trouble, *conflict;
    json_t *problems, *unreceived; /* Arrays, or NULL: see struct node_record. */
    char *data_text;
    struct node_data data; /* Parsed from that. */
    uint64_t drained_gpus;
    struct node_vitals vitals;
    int64_t seen_at;
    int64_t silence; /* Since seen_at changed, counting only while this server was listening. */
    bool in_outage;
    int64_t reprieve; /* What an outage has added to its timeout. */
    int64_t warm[WARM_KEYS];
    size_t warm_count;
};

struct model_shape {
    int64_t id;
    struct shape shape;
    bool used;
};

struct model_run {
    int64_t node;
    uint64_t gpus;
    size_t place; /* Of its node among the model's, when it was last looked up. */
};

struct model_holder {
    int64_t job;
    char id[37];
    char *name;
    struct model_shape *shape;
    int64_t attempt, assigned_at, started_at;
    bool is_stopping;
    int64_t stopped_at, makes_way_for, saved_at;
    struct model_run *runs; /* Of a gang, only the ranks that have yet to end. */
    size_t run_count;
};

#define ALL_KNOWN INT64_MAX

struct model_group {
    int64_t id;
    struct model_shape *shape;
    struct snapshot_head *heads;
    size_t head_count, capacity;
    int64_t known_to; /* Every ready job up to this key is among the heads. */
    int64_t others;   /* About how many lie beyond it, */
    int64_t newest;   /* and the last of them that has been counted. */
};

/* The posted view may still point to it. */
struct retired {
    void *memory;
    void (*release)(void *memory);
};

struct queue_set {
    char *source; /* The rows that it was parsed from. */
    struct queue_settings *items;
    size_t count;
};

struct model {
    struct service *service;
    struct store *store;
    struct keyed_list nodes, shapes, holders, groups;
    struct map group_of_head;
    struct queue_set *queues;
    struct job_waits waits;
    /* A node that was last seen before this had gone offline while a server was listening. It is
     * stored with the plan's memory. */
    int64_t offline_before;
    struct key_list changing_families; /* Their waiting jobs are left out of the plan. */
    /* Some job could not be read, and may hold room that looks free. It is read again next. */
    bool incomplete;
    /* A node has a new revision, so its runs may have changed without a hint so far. */
    bool has_rejoined;
    int64_t due_job, due_since; /* A job that every plan since then starts or stops; or 0. */
    struct retired *retired;
    size_t retired_count;
};

void model_retire(struct model *model, void *memory, void (*release)(void *memory));
/* Once no view points to what has been retired. */
void model_free_retired(struct model *model);
void model_clear(struct model *model);

/* model_cluster.c */
bool model_load_cluster(struct model *model, struct error *err);
void model_clear_cluster(struct model *model);

/* model_jobs.c */
/* These three are for changes that need no reading. */
void model_add_arrivals(struct model *model, const struct arrival *arrivals, size_t count);
void model_start_job(struct model *model, const struct scheduler_view *view,
                     const struct plan_start *start, const struct live_job *job);
void model_forget_jobs(struct model *model, const int64_t *jobs, size_t count);
/* Those of the jobs' shapes that it lacks; it keeps them until the next full read at least. */
bool model_load_shapes(struct model *model, const struct live_jobs *jobs, struct error *err);
bool model_load_changed_jobs(struct model *model, const int64_t *jobs, size_t count,
                             struct error *err);
bool model_load_all_jobs(struct model *model, struct error *err);
void model_clear_jobs(struct model *model);

/* model_groups.c */
struct model_group *model_group_for(struct model *model, int64_t shape);
void model_forget_head(struct model *model, int64_t job);
struct snapshot_head model_head_of(const struct live_job *job);
void model_add_head(struct model *model, int64_t shape, struct snapshot_head head);
/* Makes every group's heads be read again. */
void model_forget_all_heads(struct model *model);
/* Reads more heads for the groups that are running out. */
bool model_load_heads(struct model *model, struct error *err);

void model_drop_empty_groups(struct model *model);
/* Its cost follows the length of the queue. */
bool model_count_groups(struct model *model, struct error *err);
void model_clear_groups(struct model *model);
