#include "service/notify/feed.h"

#include "base/clock.h"
#include "store/database.h"
#include "store/events.h"
#include "store/store.h"

/* A writer is one statement, and is gone in milliseconds. One that is not delays only the feed. */
#define MAX_WRITER_WAIT 250

struct feed {
    pthread_mutex_t mutex;
    _Atomic int64_t begun; /* How many advances have begun, */
    int64_t finished;      /* and the number of the last that succeeded. */
    int64_t settled;
    int64_t candidate; /* It is settled once `writers` have gone. */
    char *writers;
    bool stuck; /* They have outlasted MAX_WRITER_WAIT, and are not waited for again. */
};

struct feed *feed_new(void) {
    struct feed *feed = xcalloc(1, sizeof *feed);
    pthread_mutex_init(&feed->mutex, NULL);
    return feed;
}

void feed_free(struct feed *feed) {
    free(feed->writers);
    free(feed);
}

static bool look(struct service *service, int64_t *newest, struct error *err) {
    struct feed *feed = service->feed;
    OWNED(drop_result) struct result *result = NULL;
    struct event_writers now;
    if (!store_event_writers(service->requests, feed->writers, &now, &result, err))
        return false;
    *newest = now.newest;
    if (now.waiting)
        return true;
    feed->stuck = false;
    free(feed->writers);
    feed->writers = xstrdup(now.writers);
    feed->settled = max_i64(feed->settled, max_i64(feed->candidate, feed->writers ? 0 : *newest));
    feed->candidate = *newest;
    return true;
}

/* After a failover, the watermark may be the id of an event that is lost. */
static bool leave_gap(struct service *service, struct error *err) {
    struct feed *feed = service->feed;
    int64_t end;
    if (!store_gap_around(service->requests, feed->settled, &end, err))
        return false;
    feed->settled = max_i64(feed->settled, end);
    return true;
}

static bool advance(struct service *service, struct error *err) {
    struct feed *feed = service->feed;
    int64_t wanted, newest, deadline = clock_monotonic() + MAX_WRITER_WAIT;
    if (!look(service, &wanted, err) || (wanted < feed->settled && !leave_gap(service, err)))
        return false;
    while (feed->settled < wanted && !feed->stuck) {
        clock_sleep(1);
        feed->stuck = clock_monotonic() >= deadline;
        if (!look(service, &newest, err))
            return false;
    }
    return true;
}

/* Readers that arrive during one advance share the next. */
bool feed_settled(struct service *service, int64_t *out, struct error *err) {
    struct feed *feed = service->feed;
    int64_t needed = feed->begun + 1;
    pthread_mutex_lock(&feed->mutex);
    bool done = feed->finished >= needed;
    if (!done) {
        int64_t number = ++feed->begun;
        if ((done = advance(service, err)))
            feed->finished = number;
    }
    *out = feed->settled;
    pthread_mutex_unlock(&feed->mutex);
    return done;
}

bool feed_check_cursor(struct service *service, const struct caller *caller, int64_t cursor,
                       struct error *err) {
    struct cursor_state state;
    if (cursor == 0)
        return true;
    int64_t end_of_gap;
    if (!store_check_cursor(service->requests, caller_viewer(caller), cursor, &state, err) ||
        !store_gap_around(service->requests, cursor, &end_of_gap, err))
        return false;
    if (end_of_gap)
        return fail(err, ERROR_GONE,
                    "The database was restored to a time before this event, so jobs may not be as "
                    "you last heard. Read GET /jobs for their states, and go on with cursor=now.");
    if (state.unknown)
        return fail(
            err, ERROR_GONE,
            "No event has had this id yet: it is another installation's, or the database "
            "was restored. Read GET /jobs for the jobs' states, and go on with cursor=now.");
    return !state.expired ||
           fail(err, ERROR_GONE,
                "Events after this one have expired with their jobs. Read GET /jobs for the state "
                "of those that remain, and go on with cursor=now.");
}
