#include "server/retention.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/loop.h"
#include "server/room.h"
#include "server/thinning.h"
#include "service/cluster/history.h"
#include "service/files/checkpoints.h"
#include "service/files/object_store.h"
#include "store/blobs.h"
#include "store/checkpoints.h"
#include "store/lists.h"
#include "store/retention.h"
#include "store/store.h"
#include "store/usage.h"

#define PERIOD SECOND
#define VACUUM_PERIOD (10 * SECOND)
/* Upkeep rests this many times as long as it has worked, and leaves the rest to jobs. */
#define REST_AFTER_FORGETTING 2
#define REST_AFTER_SCAN 50

struct retention {
    struct service *service;
    struct store *store;
    struct loop *loop;
    struct room_watch room;
    int64_t next_step, next_vacuum, next_measure, sampled_period;
};

static bool vacuum(struct retention *retention, struct error *err) {
    int64_t start = clock_monotonic();
    if (start < retention->next_vacuum)
        return true;
    bool done = store_vacuum(retention->store, err);
    retention->next_vacuum = clock_next_turn(start, VACUUM_PERIOD, REST_AFTER_SCAN);
    return done;
}

static bool measure_storage(struct retention *retention, struct error *err) {
    int64_t start = clock_monotonic();
    if (!retention->service->options.max_storage || start < retention->next_measure)
        return true;
    int64_t used, saves;
    /* In this order, a save that arrives in between makes the rest look smaller, not larger. */
    if (!store_storage_used(retention->store, &used, err) ||
        !store_saves_size(retention->store, &saves, err))
        return false;
    retention->service->storage_used = max_i64(used - saves, 0);
    retention->service->saves_size = saves;
    retention->next_measure = clock_next_turn(start, PERIOD, REST_AFTER_SCAN);
    return !retention->service->leading ||
           checkpoints_make_room(retention->service, retention->store, err);
}

static bool sample_cluster(struct retention *retention, struct error *err) {
    int64_t period = service_now(retention->service) / HISTORY_PERIOD;
    if (period == retention->sampled_period)
        return true;
    retention->sampled_period = period;
    return cluster_history_sample(retention->service, retention->store, err);
}

/* Deleting is the way out of a full database, so no reader is waited for then. */
static bool purge_blobs(struct retention *retention, bool *more, struct error *err) {
    const struct service *service = retention->service;
    int64_t grace = service->room.is_full ? 0 : service->options.read_grace;
    return store_purge_blobs(retention->store, grace, more, err);
}

static bool summarise_jobs(struct retention *retention, bool *more, struct error *err) {
    const struct service *service = retention->service;
    return !service->leading || service_write_hindrance(service) ||
           store_summarise_jobs(retention->store, more, err);
}

static void note_outcome(bool done, const struct error *err) {
    if (!done && err->kind != ERROR_UNAVAILABLE)
        log_error("Retention failed. %s", err->message);
}

/* Forgetting is safe from any number of servers; it is left to the leader only to save work. */
static int64_t step(void *context) {
    struct retention *retention = context;
    const struct service_options *options = &retention->service->options;
    int64_t start = clock_monotonic();
    if (start < retention->next_step)
        return retention->next_step;
    bool more = false;
    struct error err;
    object_store_name_problems(retention->service->object_store);
    bool done = room_look(&retention->room, &err) && measure_storage(retention, &err) &&
                (!retention->service->leading ||
                 (sample_cluster(retention, &err) &&
                  store_forget(retention->store, options->keep_jobs, options->lock_ttl,
                               options->warn_after, &more, &err) &&
                  purge_blobs(retention, &more, &err) && vacuum(retention, &err)));
    note_outcome(done, &err);
    /* Whatever became of the rest, which a full disk may fail. */
    note_outcome(room_tend(&retention->room, more, &err), &err);
    bool behind = false, more_usage = false, more_curves = false;
    note_outcome(summarise_jobs(retention, &behind, &err), &err);
    if (retention->service->leading)
        note_outcome(store_post_usage(retention->store, &more_usage, &err), &err);
    if (retention->service->leading && !service_write_hindrance(retention->service))
        note_outcome(thinning_step(retention->store, &more_curves, &err), &err);
    more |= behind || more_usage || more_curves;
    return retention->next_step = clock_next_turn(start, more ? 0 : PERIOD, REST_AFTER_FORGETTING);
}

struct retention *retention_start(struct service *service) {
    struct retention *retention = xcalloc(1, sizeof *retention);
    *retention = (struct retention){service, service_new_reading_store(service, 1),
                                    .next_vacuum = clock_monotonic() + VACUUM_PERIOD};
    retention->room = room_watch_of(service, retention->store);
    retention->loop = loop_start(service->wakeups, (struct topic){0}, step, retention);
    return retention;
}

void retention_stop(struct retention *retention) {
    loop_stop(retention->loop);
    store_free(retention->store);
    free(retention);
}
