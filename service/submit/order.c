#include "service/submit/order.h"

#include <inttypes.h>

#include "base/text.h"
#include "service/auth/keys.h"

struct order order_new(struct service *service, const struct caller *caller,
                       const struct submission *submission) {
    struct origin origin = {caller, caller->owner, *caller->account ? caller->account : NULL,
                            .dry_run = submission->dry_run};
    return (struct order){service, submission, origin, json_object()};
}

void order_clear(struct order *order) {
    json_decref(order->guards);
}

/* "jobs[3].resources.gpus", in a batch. */
static char *field_of_item(const struct order *order, size_t index, const char *field) {
    if (!order->submission->is_batch)
        return xstrdup(field);
    return xasprintf("jobs[%zu]%s%s", index, *field ? "." : "", field);
}

bool order_blame_item(const struct order *order, size_t index, struct error *err) {
    OWNED(drop_memory) char *field = field_of_item(order, index, err->field);
    text_copy(err->field, sizeof err->field, field);
    return order->submission->is_batch && fail_prefix(err, "jobs[%zu]: ", index);
}

/* Signed, since a bare hash of the request would let its secrets be guessed. */
void order_guard_idempotency(struct order *order) {
    const char *key = order->submission->idempotency_key;
    if (!key || order->submission->dry_run)
        return;
    OWNED(drop_memory)
    char *request =
        json_dumps(order->submission->request, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    const char *checkpoint = order->origin.checkpoint;
    OWNED(drop_memory)
    char *whole = xasprintf("%s %" PRId64 " %s %" PRId64 " %d", request, order->origin.caller->job,
                            checkpoint ? checkpoint : "",
                            json_get_integer(order->guards, "locks_of"), order->origin.only_failed);
    json_object_set_new(order->guards, "idempotency_key", json_text(key));
    json_object_set_new(order->guards, "request_hash",
                        json_string(keys_sign(order->service->keys, "request", whole).hex));
}

/* The guard of that name, made with `empty` if there is none yet. */
static json_t *guard(struct order *order, const char *name, json_t *(*empty)(void)) {
    if (!json_object_get(order->guards, name))
        json_object_set_new(order->guards, name, empty());
    return json_object_get(order->guards, name);
}

static void guard_dependencies(struct order *order, size_t index, const json_t *after) {
    for (size_t i = 0; i < json_array_size(after); i++) {
        OWNED(drop_memory) char *own = xasprintf("after[%zu]", i);
        OWNED(drop_memory) char *field = field_of_item(order, index, own);
        json_t *named = json_pack("{si ss}", "item", (int)index + 1, "field", field);
        json_object_update(named, json_array_get(after, i));
        json_array_append_new(guard(order, "after", json_array), named);
        json_object_set_new(order->guards, "scope", json_text(caller_scope(order->origin.caller)));
    }
}

void order_guard_draft(struct order *order, size_t index, const struct draft *draft) {
    guard_dependencies(order, index, json_object_get(draft->spec.accepted, "after"));
    if (draft->queued_limits)
        json_object_set(guard(order, "queued_limits", json_object),
                        json_get_text(draft->spec.accepted, "queue"), draft->queued_limits);
    OWNED(strings_clear) struct strings ids = {0}, fields = {0};
    job_spec_packages(&draft->spec, &ids, &fields);
    for (size_t i = 0; i < ids.count; i++) {
        OWNED(drop_memory) char *field = field_of_item(order, index, fields.items[i]);
        json_array_append_new(
            guard(order, "packages", json_array),
            json_pack("{si ss ss}", "item", (int)index + 1, "id", ids.items[i], "field", field));
    }
}
