/* Where the scheduler's loop and the requests meet. Changes are noted here for the loop, and the
 * loop posts its latest plan here, from which any server explains any wait. Every server plans;
 * only the leader acts on the plan. */
#pragma once

#include <pthread.h>

#include "queue/explain.h"

/* From a node's latest heartbeat. */
struct node_vitals {
    bool has_free_disk, has_clock;
    int64_t free_disk, clock_ahead;
};

/* What a snapshot's node is shown with, beside what the planner needs. */
struct node_facts {
    int64_t key, revision;
    const char *address, *version;
    int64_t seen_at;
    struct node_vitals vitals;
};

struct board_view {
    struct snapshot snapshot;
    const struct node_facts *nodes; /* One for each of the snapshot's. */
    struct plan *plan;
};

/* A new job that is ready to run, with all that the scheduler would otherwise have to read. */
struct arrival {
    int64_t shape;
    struct snapshot_head head;
};

struct board_changes {
    bool everything, cluster;
    bool replan; /* The loop has changed its model itself. */
    struct arrival *arrivals;
    int64_t *jobs; /* Perhaps with repeats. */
    int64_t *ended;
    size_t arrival_count, job_count, ended_count;
    int64_t ticket; /* Hand it to board_mark_current() once the view has these changes. */
};

struct board {
    /* Held to use the view, and to replace it. It is NULL only before the first pass, which ends
     * before any request is served. */
    pthread_mutex_t view_mutex;
    struct board_view *view;

    pthread_mutex_t mutex;
    pthread_cond_t noted, current;
    struct board_changes changes;
    int64_t taken_ticket, current_ticket;
    bool closed;
};

struct board *board_new(void);
void board_free(struct board *board);
void board_note(struct board *board, const char *topics);
void board_note_arrivals(struct board *board, const struct arrival *arrivals, size_t count);
/* Waits, a few seconds at most, until the view has all that this server has committed. With
 * `reread`, nodes and queues are read again, which another server may have changed. */
void board_sync(struct board *board, bool reread);

/* `OWNED(board_unlock) struct board *board = board_lock(service->board);` gives board->view. */
struct board *board_lock(struct board *board);
void board_unlock(struct board **board);
const struct queue_settings *board_find_queue(const struct board *locked, const char *name);

/* For the loop. Waits for changes until the deadline; false once the board is closed. */
bool board_take_changes(struct board *board, int64_t deadline, struct board_changes *out);
void board_replan(struct board *board);
void board_mark_current(struct board *board, int64_t ticket);
void board_close(struct board *board);
void board_changes_clear(struct board_changes *changes);
