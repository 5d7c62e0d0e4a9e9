/* Parked requests: each sleeps, without a thread, until its topic changes or its time is up. */
#pragma once

#include <sys/queue.h>

#include "base/memory.h"
#include "service/notify/topics.h"

/* Zero it and set `wake`, which is called under a lock and so must only hand work on. */
struct waiter {
    void (*wake)(struct waiter *waiter);
    struct topic topic; /* A log's waiter is also woken by a change of its job. */
    bool is_loop;       /* One of the server's own, and no request. */
    bool watching, parked, signalled;
    int64_t deadline;
    LIST_ENTRY(waiter) same_bucket, all_parked;
};

struct wakeups *wakeups_new(void);
void wakeups_free(struct wakeups *wakeups);
void wakeups_publish(struct wakeups *wakeups, const char *topics);

/* Watch before reading, and park after: a change in between then wakes the waiter at once. */
void wakeups_watch(struct wakeups *wakeups, struct waiter *waiter, struct topic topic);
void wakeups_park(struct wakeups *wakeups, struct waiter *waiter, int64_t deadline);
void wakeups_unwatch(struct wakeups *wakeups, struct waiter *waiter);
int64_t wakeups_parked_count(struct wakeups *wakeups);
