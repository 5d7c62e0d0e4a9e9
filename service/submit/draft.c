#include "service/submit/draft.h"

#include <inttypes.h>

#include "base/text.h"
#include "client/destination.h"
#include "service/cluster/queues.h"
#include "store/store.h"

static bool knows_queue(struct service *service, const char *name) {
    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    return view_find_queue(view, name) != NULL;
}

static bool fail_hurried(struct error *err) {
    return fail(err, ERROR_UNAVAILABLE, "Only a fresh plan can decide on this job.");
}

static bool parse_spec(struct service *service, const struct origin *origin, const json_t *request,
                       struct draft *draft, struct error *err) {
    if (origin->is_hurried && !knows_queue(service, job_spec_queue_name(request)))
        return fail_hurried(err);
    OWNED(view_unlock) struct scheduler_view *view = NULL;
    const struct queue_settings *queue;
    if (!queues_lock(service, job_spec_queue_name(request), "queue", &view, &queue, err) ||
        !job_spec_parse(request, queue, origin->caller->role == ROLE_ADMIN, &draft->spec, err))
        return false;
    draft->queued_limits = queues_queued_limits(queue);
    return true;
}

static bool check_webhook(const struct service *service, struct draft *draft, struct error *err) {
    const char *url = json_get_text(json_object_get(draft->spec.accepted, "webhook"), "url");
    struct destination destination = {0};
    struct error cause;
    if (url && !destination_parse(url, &service->options.webhook_allow, &destination, &cause))
        return fail_field(err, "webhook.url", "webhook.url: %s", cause.message);
    draft->webhook_origin = destination.origin;
    return true;
}

static void list_secret_names(json_t *secrets, struct buffer *out) {
    const char *name;
    json_t *value;
    json_object_foreach (secrets, name, value) {
        buffer_add_byte(out, out->size ? ',' : '[');
        buffer_add_json_string(out, name);
    }
    if (out->size)
        buffer_add_byte(out, ']');
}

static void describe(const struct service *service, const struct origin *origin,
                     struct draft *draft) {
    const struct caller *caller = origin->caller;
    draft->id = uuid_text_random();
    buffer_add_json(&draft->spec_text, draft->spec.accepted);
    list_secret_names(draft->spec.secrets, &draft->secret_names);
    if (caller->job)
        buffer_add_keys(&draft->ancestors, caller->lineage.keys, caller->lineage.count);
    int64_t trials = job_spec_trial_count(&draft->spec);
    if (trials > 0)
        buffer_printf(&draft->counts,
                      "{\"queued\":%" PRId64 ",\"preparing\":0,\"running\":0,\"stopping\":0,"
                      "\"succeeded\":0,\"failed\":0,\"cancelled\":0}",
                      trials);
    int64_t now = service_now(service);
    draft->job = (struct job_record){
        .state = JOB_QUEUED,
        .id = draft->id.text,
        .name = json_get_text(draft->spec.accepted, "name"),
        .owner = origin->owner,
        .account = origin->account,
        .parent = caller->job ? caller->job_id.text : NULL,
        .ancestors = draft->ancestors.data,
        .spec = draft->spec_text.data,
        .secret_names = draft->secret_names.data,
        .counts = draft->counts.data,
        .params = origin->source ? origin->source->params : NULL,
        .index = origin->source ? origin->source->index : 0,
        .submitted_at = now,
        .since = now,
    };
    draft->job.shape = job_shape_id(&draft->spec, &draft->job);
}

static bool has_dependencies(const struct draft *draft) {
    return json_array_size(json_object_get(draft->spec.accepted, "after")) > 0;
}

bool draft_needs_rereading(const struct draft *draft) {
    return job_is_sweep(&draft->job) || has_dependencies(draft);
}

static bool is_refused(const struct draft *draft) {
    return draft->waiting.why.reason == WAIT_INFEASIBLE &&
           text_equal(json_get_text(draft->spec.accepted, "on_unschedulable"), "fail");
}

static bool explain(struct service *service, const struct origin *origin, struct draft *draft,
                    struct error *err) {
    /* A hint may name the job in a command, which for a dry run's id would fail. */
    struct job_record job = draft->job;
    job.id = origin->dry_run ? NULL : job.id;
    const char *reader = caller_scope(origin->caller);
    waiting_explain(service, &job, reader, &draft->waiting);
    if (!is_refused(draft))
        return true;
    if (origin->is_hurried)
        return fail_hurried(err);

    /* A fitting node may have joined another server a moment ago. */
    inbox_sync(service->inbox, true);
    waiting_clear(&draft->waiting);
    waiting_explain(service, &job, reader, &draft->waiting);
    if (!is_refused(draft))
        return true;
    error_set(err, ERROR_UNPROCESSABLE,
              "%s Ask for less, or leave on_unschedulable out to have "
              "it wait for a node that fits.",
              draft->waiting.why.message);
    err->code = "infeasible";
    return false;
}

/* A dry run meets the refusals and the wait that `after` would bring. */
static bool foresee_gate(struct service *service, const struct origin *origin, struct draft *draft,
                         struct error *err) {
    const struct caller *caller = origin->caller;
    OWNED(drop_memory) char *after = json_to_text(json_object_get(draft->spec.accepted, "after"));
    if (!store_query(service->requests, sql_check_dependencies, NULL, err, TEXT(after),
                     TEXT(caller_scope(caller)), KEY_OR_NULL(caller->job)) ||
        !store_query(service->requests, sql_dependency_gate, &draft->job.rows, err, TEXT(after)))
        return false;
    draft->job.gate = rows_text(draft->job.rows, 0, "gate");
    waiting_clear(&draft->waiting);
    return explain(service, origin, draft, err);
}

bool draft_prepare(struct service *service, const struct origin *origin, const json_t *request,
                   struct draft *out, struct error *err) {
    if (!parse_spec(service, origin, request, out, err) || !check_webhook(service, out, err))
        return false;
    describe(service, origin, out);
    return explain(service, origin, out, err) &&
           (!origin->dry_run || !has_dependencies(out) || foresee_gate(service, origin, out, err));
}

void draft_note_inserted(struct draft *draft, const struct rows *rows, int row) {
    draft->job.key = rows_integer(rows, row, "key");
    draft->job.since = draft->job.submitted_at = rows_integer(rows, row, "submitted_at");
    draft->waiting.warning.since = draft->job.since;
}

void draft_clear(struct draft *draft) {
    job_record_clear(&draft->job);
    waiting_clear(&draft->waiting);
    job_spec_clear(&draft->spec);
    json_decref(draft->queued_limits);
    free(draft->webhook_origin);
    buffer_clear(&draft->spec_text);
    buffer_clear(&draft->ancestors);
    buffer_clear(&draft->secret_names);
    buffer_clear(&draft->counts);
}
