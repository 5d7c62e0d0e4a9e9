#include "service/submit/rerun.h"

#include "base/text.h"
#include "service/auth/keys.h"
#include "service/submit/order.h"

/* The request that would make the job again, from its spec and a row of sql_rerun_source. */
static bool restore_request(const struct service *service, const struct job_record *source,
                            const struct rows *rows, json_t **out, struct error *err) {
    OWNED(drop_json) json_t *secrets = NULL, *webhook = NULL;
    size_t size, webhook_size;
    const char *sealed = rows_bytes(rows, 0, "secrets", &size);
    const char *sealed_webhook = rows_bytes(rows, 0, "webhook_secret", &webhook_size);
    if (!keys_unseal(service->keys, rows_text(rows, 0, "sealed_for"), sealed, size, &secrets,
                     err) ||
        !keys_unseal(service->keys, source->id, sealed_webhook, webhook_size, &webhook, err))
        return false;
    *out = json_loads(source->spec, 0, NULL);
    json_object_set(*out, "secrets", secrets);
    json_object_update(json_object_get(*out, "webhook"), webhook);
    return true;
}

static bool check_rerun(const struct job_record *source, struct rerun how, struct error *err) {
    if (how.only_failed && !job_is_sweep(source))
        return fail_field(err, "failed", "failed is for a sweep; this job has no trials.");
    if (job_state_is_final(source->state))
        return true;
    if (how.resume)
        return fail(err, ERROR_CONFLICT,
                    "This job still uses its checkpoint folder; resume it once it has ended.");
    return !how.only_failed ||
           fail(err, ERROR_CONFLICT, "This sweep has not ended; wait for it, or cancel it first.");
}

bool submit_rerun(struct service *service, const struct caller *caller,
                  const struct job_record *source, struct rerun how, struct submitted *out,
                  struct error *err) {
    if (!check_rerun(source, how, err))
        return false;
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_rerun_source, &rows, err, INTEGER(source->key)))
        return false;
    if (rows_count(rows) == 0)
        return fail(err, ERROR_NOT_FOUND, "Job %s has just been deleted.", source->id);
    OWNED(drop_json) json_t *request = NULL;
    if (!restore_request(service, source, rows, &request, err))
        return false;

    struct submission submission = {.request = request, .idempotency_key = how.idempotency_key};
    OWNED(order_clear) struct order order = order_new(service, caller, &submission);
    /* It stays its owner's, whose packages and secrets it has, when an admin runs it again. */
    if (!text_equal(source->owner, caller->owner)) {
        order.origin.owner = source->owner;
        order.origin.account = source->account;
    }
    order.origin.source = source;
    order.origin.only_failed = how.only_failed;
    order.origin.checkpoint = how.resume ? rows_text(rows, 0, "checkpoint") : NULL;
    json_object_set_new(order.guards, "locks_of", json_integer(source->key));
    return submit_order(&order, out, err);
}
