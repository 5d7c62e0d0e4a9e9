#include "service/notify/wakeups.h"

#include "base/clock.h"
#include "base/thread.h"

#define BUCKETS 4096
/* Deadlines are met no more finely than this, which bounds how often all waiters are scanned. */
#define TIMER_GRAIN 10

LIST_HEAD(waiter_list, waiter);

struct wakeups {
    pthread_mutex_t mutex;
    pthread_cond_t timer_changed;
    pthread_t timer;
    bool stopping;
    int64_t next_deadline, parked_count;
    struct waiter_list parked, buckets[BUCKETS];
};

static struct waiter_list *bucket(struct wakeups *wakeups, int64_t key) {
    /* The first is for the topics without a key, whose many waiters no other change has to pass. */
    return &wakeups->buckets[key ? 1 + (uint64_t)(key - 1) % (BUCKETS - 1) : 0];
}

static void unpark(struct wakeups *wakeups, struct waiter *waiter) {
    waiter->parked = false;
    wakeups->parked_count -= !waiter->is_loop;
    LIST_REMOVE(waiter, all_parked);
}

static void signal_waiter(struct wakeups *wakeups, struct waiter *waiter) {
    waiter->signalled = !waiter->parked;
    if (!waiter->parked)
        return;
    unpark(wakeups, waiter);
    waiter->wake(waiter);
}

static void *run_timer(void *argument) {
    struct wakeups *wakeups = argument;
    pthread_mutex_lock(&wakeups->mutex);
    while (!wakeups->stopping) {
        if (condition_wait_until(&wakeups->timer_changed, &wakeups->mutex, wakeups->next_deadline))
            continue;
        int64_t now = clock_monotonic(), next = now + HOUR;
        for (struct waiter *waiter = LIST_FIRST(&wakeups->parked), *after; waiter; waiter = after) {
            after = LIST_NEXT(waiter, all_parked);
            if (waiter->deadline <= now)
                signal_waiter(wakeups, waiter);
            else
                next = min_i64(next, waiter->deadline);
        }
        wakeups->next_deadline = max_i64(next, now + TIMER_GRAIN);
    }
    pthread_mutex_unlock(&wakeups->mutex);
    return NULL;
}

struct wakeups *wakeups_new(void) {
    struct wakeups *wakeups = xcalloc(1, sizeof *wakeups);
    pthread_mutex_init(&wakeups->mutex, NULL);
    pthread_cond_init(&wakeups->timer_changed, NULL);
    thread_start(&wakeups->timer, run_timer, wakeups);
    return wakeups;
}

void wakeups_free(struct wakeups *wakeups) {
    pthread_mutex_lock(&wakeups->mutex);
    wakeups->stopping = true;
    pthread_cond_signal(&wakeups->timer_changed);
    pthread_mutex_unlock(&wakeups->mutex);
    pthread_join(wakeups->timer, NULL);
    free(wakeups);
}

static bool is_of_job(struct topic change) {
    return change.kind == TOPIC_JOB || change.kind == TOPIC_END;
}

static bool concerns(struct topic change, struct topic watched) {
    if (change.kind == TOPIC_EVERYTHING)
        return true;
    if (change.key != watched.key)
        return false;
    return change.kind == watched.kind ||
           (is_of_job(change) && (watched.kind == TOPIC_JOB || watched.kind == TOPIC_LOG));
}

static void signal_bucket(struct wakeups *wakeups, int64_t key, struct topic change) {
    struct waiter *waiter;
    LIST_FOREACH (waiter, bucket(wakeups, key), same_bucket)
        if (concerns(change, waiter->topic))
            signal_waiter(wakeups, waiter);
}

void wakeups_publish(struct wakeups *wakeups, const char *topics) {
    pthread_mutex_lock(&wakeups->mutex);
    bool any_job = false;
    for (struct topic change; topics_next(&topics, &change);) {
        any_job |= is_of_job(change);
        if (change.kind != TOPIC_EVERYTHING)
            signal_bucket(wakeups, change.key, change);
        else
            for (int64_t key = 0; key < BUCKETS; key++)
                signal_bucket(wakeups, key, change);
    }
    if (any_job)
        signal_bucket(wakeups, 0, (struct topic){TOPIC_ANY_JOB, 0});
    pthread_mutex_unlock(&wakeups->mutex);
}

void wakeups_watch(struct wakeups *wakeups, struct waiter *waiter, struct topic topic) {
    pthread_mutex_lock(&wakeups->mutex);
    if (waiter->watching)
        LIST_REMOVE(waiter, same_bucket);
    waiter->topic = topic;
    waiter->watching = true;
    waiter->signalled = false;
    LIST_INSERT_HEAD(bucket(wakeups, topic.key), waiter, same_bucket);
    pthread_mutex_unlock(&wakeups->mutex);
}

void wakeups_park(struct wakeups *wakeups, struct waiter *waiter, int64_t deadline) {
    pthread_mutex_lock(&wakeups->mutex);
    waiter->parked = true;
    waiter->deadline = deadline;
    wakeups->parked_count += !waiter->is_loop;
    LIST_INSERT_HEAD(&wakeups->parked, waiter, all_parked);
    if (waiter->signalled) {
        signal_waiter(wakeups, waiter);
    } else if (deadline < wakeups->next_deadline) {
        wakeups->next_deadline = deadline;
        pthread_cond_signal(&wakeups->timer_changed);
    }
    pthread_mutex_unlock(&wakeups->mutex);
}

void wakeups_unwatch(struct wakeups *wakeups, struct waiter *waiter) {
    if (!waiter->watching)
        return;
    pthread_mutex_lock(&wakeups->mutex);
    if (waiter->parked)
        unpark(wakeups, waiter);
    LIST_REMOVE(waiter, same_bucket);
    waiter->watching = false;
    pthread_mutex_unlock(&wakeups->mutex);
}

int64_t wakeups_parked_count(struct wakeups *wakeups) {
    pthread_mutex_lock(&wakeups->mutex);
    int64_t count = wakeups->parked_count;
    pthread_mutex_unlock(&wakeups->mutex);
    return count;
}
