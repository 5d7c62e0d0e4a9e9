#include "service/scheduler/inbox.h"

#include "base/clock.h"
#include "base/map.h"
#include "service/notify/topics.h"

/* Past this many, reading everything again is cheaper than reading each. */
#define MAX_NOTED_JOBS 20000
#define SYNC_TIMEOUT (3 * SECOND)

struct scheduler_inbox *inbox_new(void) {
    struct scheduler_inbox *inbox = xcalloc(1, sizeof *inbox);
    *inbox = (struct scheduler_inbox){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .noted = PTHREAD_COND_INITIALIZER,
        .current = PTHREAD_COND_INITIALIZER,
    };
    return inbox;
}

void inbox_free(struct scheduler_inbox *inbox) {
    inbox_changes_clear(&inbox->changes);
    free(inbox);
}

void inbox_changes_clear(struct inbox_changes *changes) {
    free(changes->arrivals);
    free(changes->jobs);
    free(changes->ended);
    *changes = (struct inbox_changes){0};
}

void inbox_changes_skip_ended(struct inbox_changes *changes) {
    struct map ended = {0};
    for (size_t i = 0; changes->job_count > 0 && i < changes->ended_count; i++)
        map_put(&ended, &changes->ended[i], sizeof(int64_t), changes);
    size_t kept = 0;
    for (size_t i = 0; i < changes->job_count; i++)
        if (!map_get(&ended, &changes->jobs[i], sizeof(int64_t)))
            changes->jobs[kept++] = changes->jobs[i];
    changes->job_count = kept;
    map_clear(&ended, NULL);
}

static size_t noted_jobs(const struct inbox_changes *changes) {
    return changes->arrival_count + changes->job_count + changes->ended_count;
}

static bool has_changes(const struct scheduler_inbox *inbox) {
    const struct inbox_changes *changes = &inbox->changes;
    return changes->everything || changes->cluster || changes->replan || noted_jobs(changes) > 0;
}

void inbox_note(struct scheduler_inbox *inbox, const char *topics) {
    pthread_mutex_lock(&inbox->mutex);
    struct inbox_changes *changes = &inbox->changes;
    for (struct topic topic; topics_next(&topics, &topic);) {
        if (topic.kind == TOPIC_EVERYTHING || noted_jobs(changes) >= MAX_NOTED_JOBS)
            changes->everything = true;
        else if (topic.kind == TOPIC_CLUSTER)
            changes->cluster = true;
        else if (topic.kind == TOPIC_JOB)
            *APPEND(changes->jobs, changes->job_count) = topic.key;
        else if (topic.kind == TOPIC_END)
            *APPEND(changes->ended, changes->ended_count) = topic.key;
    }
    if (has_changes(inbox))
        pthread_cond_signal(&inbox->noted);
    pthread_mutex_unlock(&inbox->mutex);
}

void inbox_note_arrivals(struct scheduler_inbox *inbox, const struct arrival *arrivals,
                         size_t count) {
    pthread_mutex_lock(&inbox->mutex);
    struct inbox_changes *changes = &inbox->changes;
    changes->everything |= noted_jobs(changes) >= MAX_NOTED_JOBS;
    for (size_t i = 0; i < count && !changes->everything; i++)
        *APPEND(changes->arrivals, changes->arrival_count) = arrivals[i];
    pthread_mutex_unlock(&inbox->mutex);
    pthread_cond_signal(&inbox->noted);
}

void inbox_sync(struct scheduler_inbox *inbox, bool reread) {
    if (reread)
        inbox_note(inbox, "c0");
    int64_t deadline = clock_monotonic() + SYNC_TIMEOUT;
    pthread_mutex_lock(&inbox->mutex);
    int64_t needed = inbox->taken_ticket + has_changes(inbox);
    while (inbox->current_ticket < needed && !inbox->closed &&
           condition_wait_until(&inbox->current, &inbox->mutex, deadline))
        continue;
    pthread_mutex_unlock(&inbox->mutex);
}

bool inbox_take_changes(struct scheduler_inbox *inbox, int64_t deadline,
                        struct inbox_changes *out) {
    pthread_mutex_lock(&inbox->mutex);
    while (!has_changes(inbox) && !inbox->closed &&
           condition_wait_until(&inbox->noted, &inbox->mutex, deadline))
        continue;
    *out = inbox->changes;
    out->ticket = ++inbox->taken_ticket;
    inbox->changes = (struct inbox_changes){0};
    bool open = !inbox->closed;
    pthread_mutex_unlock(&inbox->mutex);
    return open;
}

void inbox_replan(struct scheduler_inbox *inbox) {
    pthread_mutex_lock(&inbox->mutex);
    inbox->changes.replan = true;
    pthread_cond_signal(&inbox->noted);
    pthread_mutex_unlock(&inbox->mutex);
}

void inbox_mark_current(struct scheduler_inbox *inbox, int64_t ticket) {
    pthread_mutex_lock(&inbox->mutex);
    inbox->current_ticket = ticket;
    pthread_cond_broadcast(&inbox->current);
    pthread_mutex_unlock(&inbox->mutex);
}

void inbox_close(struct scheduler_inbox *inbox) {
    pthread_mutex_lock(&inbox->mutex);
    inbox->closed = true;
    pthread_cond_signal(&inbox->noted);
    pthread_cond_broadcast(&inbox->current);
    pthread_mutex_unlock(&inbox->mutex);
}
