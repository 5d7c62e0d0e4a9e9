#include "service/service.h"

#include "base/clock.h"
#include "service/auth/auth.h"
#include "service/auth/keys.h"
#include "service/auth/tokens.h"
#include "service/batcher.h"
#include "service/cluster/metrics.h"
#include "service/notify/feed.h"
#include "service/notify/peers.h"
#include "service/notify/wakeups.h"
#include "store/blob.h"

/* The inbox first: a request that is woken then finds the change on its way there. */
static void take_changes(void *context, const char *topics) {
    struct service *service = context;
    inbox_note(service->inbox, topics);
    wakeups_publish(service->wakeups, topics);
}

static void share_changes(void *context, const char *topics) {
    struct service *service = context;
    metrics_observe(service->metrics, topics);
    take_changes(service, topics);
    peers_send(service->peers, topics);
}

void service_announce_known(struct service *service, const char *topics) {
    wakeups_publish(service->wakeups, topics);
    peers_send(service->peers, topics);
}

static struct store *new_pool(struct service *service, int connections) {
    return store_new(
        &(struct store_options){service->options.database, connections, share_changes, service});
}

bool service_open(const struct service_options *options, struct service **out, struct error *err) {
    if (!store_migrate(options->database, err))
        return false;
    struct service *service = xcalloc(1, sizeof *service);
    service->options = *options;
    service->requests = new_pool(service, 8);
    service->workers = new_pool(service, 4);
    service->transfers = new_pool(service, 4);
    service->scheduling = new_pool(service, 1);
    service->reads = batcher_new(service->requests, &sql_read_jobs, false);
    service->reports = batcher_new(service->workers, &sql_report_runs, true);
    service->wakeups = wakeups_new();
    service->inbox = inbox_new();
    pthread_mutex_init(&service->view_mutex, NULL);
    service->feed = feed_new();
    service->metrics = metrics_new();
    service->tokens = token_cache_new();
    service->peers = peers_start(options->database, take_changes, service);

    if (!service_ping(service, err) ||
        !keys_open(service->requests, options->secret_key_file, &service->keys, err) ||
        !tokens_install_admin(service, err)) {
        service_close(service);
        return false;
    }
    *out = service;
    return true;
}

void service_close(struct service *service) {
    peers_stop(service->peers);
    wakeups_free(service->wakeups);
    inbox_free(service->inbox);
    feed_free(service->feed);
    metrics_free(service->metrics);
    token_cache_free(service->tokens);
    keys_free(service->keys);
    batcher_free(service->reads);
    batcher_free(service->reports);
    store_free(service->requests);
    store_free(service->workers);
    store_free(service->transfers);
    store_free(service->scheduling);
    free(service);
}

int64_t service_now(const struct service *service) {
    return clock_now() + service->clock_offset;
}

bool service_ping(struct service *service, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    int64_t before = clock_now();
    if (!store_query_plain(service->requests, sql_ping, &rows, err))
        return false;
    /* The database read its clock during the call: only what lies outside that is an offset. */
    int64_t theirs = rows_integer(rows, 0, "now");
    service->clock_offset = theirs - min_i64(max_i64(theirs, before), clock_now());
    return true;
}

int64_t service_heartbeat(const struct service *service) {
    return min_i64(service->options.node_timeout / 6, 10 * SECOND);
}

int64_t service_silence_limit(const struct service *service) {
    return 3 * service_heartbeat(service);
}

bool service_check_storage(const struct service *service, int64_t more, struct error *err) {
    int64_t limit = service->options.max_storage, used = service->storage_used;
    if (limit == 0 || used + more <= limit)
        return true;
    return fail(err, ERROR_NO_STORAGE,
                "Packages and logs take %s of the %s that --max-storage allows; delete finished "
                "jobs, or have the limit raised.",
                format_size(used).text, format_size(limit).text);
}

bool service_read_blob(struct service *service, int64_t blob, int64_t offset, int64_t most,
                       struct buffer *out, struct error *err) {
    return blob_read(service->transfers, blob, offset, most, out, err);
}

int service_schema_version(void) {
    return MIGRATION_COUNT;
}
