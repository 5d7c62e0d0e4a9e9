#include "server/retention.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "service/cluster/history.h"
#include "store/store.h"

#define PERIOD SECOND
#define VACUUM_PERIOD (10 * SECOND)
/* Upkeep rests this many times as long as it has worked, and leaves the rest to jobs. */
#define REST_AFTER_FORGETTING 2
#define REST_AFTER_SCAN 50

struct retention {
    struct service *service;
    struct store *store;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t stopped;
    bool stopping;
    int64_t next_vacuum, next_measure, sampled_period;
};

static bool forget(struct retention *retention, bool *more, struct error *err) {
    const struct service_options *options = &retention->service->options;
    OWNED(drop_rows) struct rows *jobs = NULL, *data = NULL;
    if (!store_query(retention->store, sql_forget_expired_jobs, &jobs, err,
                     INTEGER(options->keep_jobs)) ||
        !store_query(retention->store, sql_forget_old_data, &data, err, INTEGER(options->keep_jobs),
                     INTEGER(options->lock_ttl)) ||
        !store_query(retention->store, sql_forget_waits, NULL, err, INTEGER(options->warn_after)))
        return false;
    *more = rows_integer(jobs, 0, "work") + rows_integer(data, 0, "work") > 0;
    return true;
}

static bool vacuum(struct retention *retention, struct error *err) {
    int64_t start = clock_monotonic();
    if (start < retention->next_vacuum)
        return true;
    bool done = store_query_plain(retention->store, sql_vacuum_live, NULL, err);
    retention->next_vacuum = clock_next_turn(start, VACUUM_PERIOD, REST_AFTER_SCAN);
    return done;
}

static bool measure_storage(struct retention *retention, struct error *err) {
    int64_t start = clock_monotonic();
    if (!retention->service->options.max_storage || start < retention->next_measure)
        return true;
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query_plain(retention->store, sql_storage_used, &rows, err))
        return false;
    retention->service->storage_used = rows_integer(rows, 0, "bytes");
    retention->next_measure = clock_next_turn(start, PERIOD, REST_AFTER_SCAN);
    return true;
}

static bool sample_cluster(struct retention *retention, struct error *err) {
    int64_t period = service_now(retention->service) / HISTORY_PERIOD;
    if (period == retention->sampled_period)
        return true;
    retention->sampled_period = period;
    return cluster_history_sample(retention->service, retention->store, err);
}

static bool rest_until(struct retention *retention, int64_t deadline) {
    pthread_mutex_lock(&retention->mutex);
    while (!retention->stopping &&
           condition_wait_until(&retention->stopped, &retention->mutex, deadline))
        continue;
    bool go_on = !retention->stopping;
    pthread_mutex_unlock(&retention->mutex);
    return go_on;
}

/* Forgetting is safe from any number of servers; it is left to the leader only to save work. */
static void *run(void *argument) {
    struct retention *retention = argument;
    for (int64_t next = 0; rest_until(retention, next);) {
        int64_t start = clock_monotonic();
        bool more = false, leading = retention->service->leading;
        struct error err;
        bool done = measure_storage(retention, &err) &&
                    (!leading || (sample_cluster(retention, &err) &&
                                  forget(retention, &more, &err) && vacuum(retention, &err)));
        if (!done && err.kind != ERROR_UNAVAILABLE)
            log_error("Retention failed. %s", err.message);
        next = clock_next_turn(start, more ? 0 : PERIOD, REST_AFTER_FORGETTING);
    }
    return NULL;
}

struct retention *retention_start(struct service *service) {
    struct retention *retention = xcalloc(1, sizeof *retention);
    *retention = (struct retention){
        .service = service,
        .store = store_new(&(struct store_options){service->options.database, .connections = 1}),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .stopped = PTHREAD_COND_INITIALIZER,
        .next_vacuum = clock_monotonic() + VACUUM_PERIOD,
    };
    thread_start(&retention->thread, run, retention);
    return retention;
}

void retention_stop(struct retention *retention) {
    pthread_mutex_lock(&retention->mutex);
    retention->stopping = true;
    pthread_cond_signal(&retention->stopped);
    pthread_mutex_unlock(&retention->mutex);
    pthread_join(retention->thread, NULL);
    store_free(retention->store);
    free(retention);
}
