/* Nodes, and what their workers ask and report. */
#pragma once

#include "protocol/report.h"
#include "store/store.h"

struct node_join {
    const char *name, *identity, *session, *address, *version;
    const json_t *inventory;
};

/* A node that has been silent for `silence` is offline. */
bool store_join_node(struct store *store, const struct node_join *join, int64_t silence,
                     int64_t *node, struct error *err);
bool store_leave_node(struct store *store, int64_t node, const char *session, bool if_idle,
                      struct error *err);
bool store_drain_node(struct store *store, const char *name, bool drain, struct error *err);
bool store_delete_node(struct store *store, const char *name, int64_t silence, struct error *err);
/* Of a JSON array of folders' names, which are ids. */
bool store_unused_checkpoints(struct store *store, const json_t *names, struct text_list *out,
                              struct error *err);
/* Returns the job's lock for the request as JSON, or NULL. The proposal may be NULL. */
bool store_agree_on_lock(struct store *store, int64_t job, const char *request,
                         const json_t *proposal, int64_t ttl, char **out, struct error *err);

struct node_poll {
    int64_t node;
    const char *session, *trouble;
    const int64_t *runs; /* That it holds. */
    size_t run_count;
    int64_t clock, time, free_disk; /* free_disk is -1 if it is unknown. */
    bool is_fresh; /* False when a parked poll looks again, which says nothing new of the node. */
};

struct open_run {
    int64_t run, revision;
    /* Of one that the node holds. */
    bool stop;
    int64_t time_limit;
    const char *barrier;
    /* Of one that it has yet to start. */
    const char *job_id, *owner, *account, *checkpoint, *spec, *params, *sealed_for;
    int64_t attempt, rank, gpus;
    struct optional_integer index;
    struct bytes secrets;
};

RECORDS(open_runs, struct open_run);

/* Returns the runs that it should hold; of those to start, a page at a time. */
bool store_poll_node(struct store *store, const struct node_poll *poll, int64_t heartbeat,
                     struct open_runs *out, struct error *err);

struct sent_report {
    const struct run_report *report;
    const char *session; /* Of its sender, */
    int64_t clock;       /* and that one's clock. */
    struct report_ack *ack;
};

/* Fills in each `ack`. Storing a report again does no harm. */
bool store_report_runs(struct store *store, const struct sent_report *reports, size_t count,
                       int64_t max_log, struct error *err);
