/* What has changed since the scheduler's last pass. Any thread adds to it; the scheduler takes it.
 */
#pragma once

#include <pthread.h>

#include "queue/snapshot.h"

/* A new job that is ready to run, with all that the scheduler would otherwise have to read. */
struct arrival {
    int64_t shape;
    struct snapshot_head head;
};

struct inbox_changes {
    bool everything, cluster;
    bool replan; /* The model or the lease has changed, and nothing need be read. */
    struct arrival *arrivals;
    int64_t *jobs; /* Perhaps with repeats. */
    int64_t *ended;
    size_t arrival_count, job_count, ended_count;
    int64_t ticket; /* Hand it to inbox_mark_current() once the view has these changes. */
};

struct scheduler_inbox {
    pthread_mutex_t mutex;
    pthread_cond_t noted, current;
    struct inbox_changes changes;
    int64_t taken_ticket, current_ticket;
    bool closed;
};

struct scheduler_inbox *inbox_new(void);
void inbox_free(struct scheduler_inbox *inbox);
void inbox_note(struct scheduler_inbox *inbox, const char *topics);
void inbox_note_arrivals(struct scheduler_inbox *inbox, const struct arrival *arrivals,
                         size_t count);
/* Waits, a few seconds at most, until the view has all that this server has committed. With
 * `reread`, nodes and queues are read again, which another server may have changed. */
void inbox_sync(struct scheduler_inbox *inbox, bool reread);

/* For the loop. Waits for changes until the deadline; false once the inbox is closed. */
bool inbox_take_changes(struct scheduler_inbox *inbox, int64_t deadline, struct inbox_changes *out);
void inbox_replan(struct scheduler_inbox *inbox);
void inbox_mark_current(struct scheduler_inbox *inbox, int64_t ticket);
void inbox_close(struct scheduler_inbox *inbox);
/* Takes out of `jobs` those that have ended too, as a short job does in one report. */
void inbox_changes_skip_ended(struct inbox_changes *changes);
void inbox_changes_clear(struct inbox_changes *changes);
