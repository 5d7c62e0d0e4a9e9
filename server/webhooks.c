#include "server/webhooks.h"

#include <inttypes.h>

#include "api/job_json.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "client/courier.h"
#include "client/destination.h"
#include "job/webhook.h"
#include "service/auth/keys.h"
#include "service/cluster/metrics.h"
#include "service/notify/wakeups.h"

#define MOST_AT_ONCE 1024
#define KEPT_FOR_FIRST_TRIES 512
#define MOST_FOR_ONE_ORIGIN 16
/* If this server dies, another takes over its deliveries after so long. */
#define CLAIM (COURIER_TIMEOUT + 2 * SECOND)
/* New webhooks wake the loop; retries fall due by the clock. */
#define PERIOD SECOND

struct delivery {
    int64_t event, tries;
    struct uuid_text job_id;
    char *origin;
};

struct webhooks {
    struct waiter waiter;
    struct service *service;
    struct store *store;
    struct courier *courier;
    pthread_t thread;
    atomic_bool stopping;
    json_t *under_way; /* {ORIGIN: how many} */
    int64_t under_way_count;
    json_t *outcomes; /* Not yet stored: [{"event", "delivered"}] */
};

static void count_under_way(struct webhooks *webhooks, const char *origin, int change) {
    int64_t count = json_get_integer(webhooks->under_way, origin) + change;
    if (count > 0)
        json_object_set_new(webhooks->under_way, origin, json_integer(count));
    else
        json_object_del(webhooks->under_way, origin);
    webhooks->under_way_count += change;
}

/* The log has the origin alone, since a path often is a secret. */
static void note_outcome(void *context, void *tag, const char *problem) {
    struct webhooks *webhooks = context;
    struct delivery *delivery = tag;
    if (problem)
        log_warning("Try %" PRId64 " of job %s's webhook to %s failed: %s.", delivery->tries,
                    delivery->job_id.text, delivery->origin, problem);
    metrics_count(webhooks->service->metrics, problem ? COUNT_WEBHOOK_FAILED : COUNT_WEBHOOK_SENT);
    json_array_append_new(
        webhooks->outcomes,
        json_pack("{sI sb}", "event", (json_int_t)delivery->event, "delivered", !problem));
    count_under_way(webhooks, delivery->origin, -1);
    free(delivery->origin);
    free(delivery);
}

/* The event, with the job as it is now under "job". */
static char *write_body(struct service *service, const struct rows *rows, int row) {
    struct job_record job = job_from_row(service, rows, row);
    OWNED(shown_job_clear) struct shown_job shown = job_show(service, job.owner, &job, NULL);
    struct buffer body = {0};
    buffer_add_text(&body, rows_text(rows, row, "item"));
    buffer_truncate(&body, body.size - 1);
    buffer_add_text(&body, ",\"job\":");
    job_write(&shown, &body);
    buffer_add_byte(&body, '}');
    return buffer_take(&body);
}

static bool write_headers(const struct service *service, const struct delivery *delivery,
                          const struct rows *rows, int row, const char *body, struct strings *out,
                          struct error *err) {
    size_t size;
    const char *sealed = rows_bytes(rows, row, "secret", &size);
    OWNED(drop_json) json_t *unsealed = NULL;
    if (!keys_unseal(service->keys, delivery->job_id.text, sealed, size, &unsealed, err))
        return false;
    OWNED(drop_memory) char *id = xasprintf("%s-%" PRId64, delivery->job_id.text, delivery->event);
    int64_t time = clock_now() / SECOND;
    strings_add(out, "Content-Type: application/json");
    strings_addf(out, "webhook-id: %s", id);
    strings_addf(out, "webhook-timestamp: %" PRId64, time);
    const char *secret = json_get_text(unsealed, "secret");
    if (secret) {
        OWNED(drop_memory) char *signature = webhook_signature(secret, id, time, body);
        strings_addf(out, "webhook-signature: %s", signature);
    }
    return true;
}

static void deliver(struct webhooks *webhooks, const struct rows *rows, int row) {
    struct service *service = webhooks->service;
    struct delivery *delivery = xcalloc(1, sizeof *delivery);
    *delivery =
        (struct delivery){rows_integer(rows, row, "event"), rows_integer(rows, row, "tries"),
                          .origin = xstrdup(rows_text(rows, row, "origin"))};
    uuid_text_parse(rows_text(rows, row, "id"), &delivery->job_id);
    count_under_way(webhooks, delivery->origin, 1);

    const char *url = rows_text(rows, row, "url");
    OWNED(drop_memory) char *body = write_body(service, rows, row);
    OWNED(strings_clear) struct strings headers = {0};
    OWNED(destination_clear) struct destination destination = {0};
    struct error err;
    if (destination_parse(url, &service->options.webhook_allow, &destination, &err) &&
        write_headers(service, delivery, rows, row, body, &headers, &err))
        courier_post(webhooks->courier,
                     &(struct parcel){url, body, &headers, destination.allowed, delivery});
    else
        note_outcome(webhooks, delivery, err.message);
}

static bool store_outcomes(struct webhooks *webhooks, struct error *err) {
    if (json_array_size(webhooks->outcomes) == 0)
        return true;
    OWNED(drop_memory) char *outcomes = json_to_text(webhooks->outcomes);
    OWNED(drop_rows) struct rows *given_up = NULL;
    if (!store_query(webhooks->store, sql_settle_webhooks, &given_up, err, TEXT(outcomes)))
        return false;
    json_array_clear(webhooks->outcomes);
    for (int row = 0; row < rows_count(given_up); row++) {
        log_error("Job %s's webhook is given up, after a day of tries.",
                  rows_text(given_up, row, "id"));
        metrics_count(webhooks->service->metrics, COUNT_WEBHOOK_GIVEN_UP);
    }
    return true;
}

static bool deliver_due(struct webhooks *webhooks, struct error *err) {
    OWNED(drop_memory) char *under_way = json_to_text(webhooks->under_way);
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(webhooks->store, sql_claim_webhooks, &rows, err, TEXT(under_way),
                     INTEGER(MOST_FOR_ONE_ORIGIN),
                     INTEGER(MOST_AT_ONCE - webhooks->under_way_count), INTEGER(CLAIM),
                     INTEGER(KEPT_FOR_FIRST_TRIES)))
        return false;
    for (int row = 0; row < rows_count(rows); row++)
        deliver(webhooks, rows, row);
    return true;
}

static void wake(struct waiter *waiter) {
    courier_wake(((struct webhooks *)waiter)->courier);
}

static void *run(void *argument) {
    struct webhooks *webhooks = argument;
    struct wakeups *wakeups = webhooks->service->wakeups;
    while (!webhooks->stopping) {
        wakeups_watch(wakeups, &webhooks->waiter, (struct topic){TOPIC_WEBHOOKS, 0});
        struct error err;
        if (!(store_outcomes(webhooks, &err) && deliver_due(webhooks, &err)) &&
            err.kind != ERROR_UNAVAILABLE)
            log_error("Webhooks cannot be sent. %s", err.message);
        wakeups_park(wakeups, &webhooks->waiter, INT64_MAX);
        courier_work(webhooks->courier, PERIOD);
        wakeups_unwatch(wakeups, &webhooks->waiter);
    }
    return NULL;
}

struct webhooks *webhooks_start(struct service *service) {
    struct webhooks *webhooks = xcalloc(1, sizeof *webhooks);
    *webhooks = (struct webhooks){
        .waiter.wake = wake,
        .service = service,
        .store = store_new(&(struct store_options){service->options.database, .connections = 1}),
        .courier = courier_new(note_outcome, webhooks),
        .under_way = json_object(),
        .outcomes = json_array(),
    };
    thread_start(&webhooks->thread, run, webhooks);
    return webhooks;
}

void webhooks_stop(struct webhooks *webhooks) {
    webhooks->stopping = true;
    courier_wake(webhooks->courier);
    pthread_join(webhooks->thread, NULL);
    courier_free(webhooks->courier);
    struct error ignored; /* Their claims run out by themselves. */
    store_outcomes(webhooks, &ignored);
    store_free(webhooks->store);
    json_decref(webhooks->under_way);
    json_decref(webhooks->outcomes);
    free(webhooks);
}
