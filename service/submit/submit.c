#include "service/submit/submit.h"

#include "base/text.h"
#include "job/fields.h"
#include "service/submit/new_jobs.h"
#include "service/submit/order.h"
#include "store/store.h"

void submitted_clear(struct submitted *submitted) {
    for (size_t i = 0; i < submitted->count; i++)
        draft_clear(&submitted->drafts[i]);
    free(submitted->drafts);
    *submitted = (struct submitted){0};
}

void submitted_make_room(struct submitted *submitted, size_t count) {
    submitted_clear(submitted);
    submitted->drafts = xcalloc(count, sizeof *submitted->drafts);
    submitted->count = count;
}

static bool name_working_dir(json_t *request, const struct upload *upload, struct error *err) {
    json_t *runtime_env = json_object_get(request, "runtime_env");
    if (!runtime_env || json_is_null(runtime_env))
        json_object_set_new(request, "runtime_env", runtime_env = json_object());
    if (json_is_string(json_object_get(runtime_env, "working_dir")))
        return fail_field(
            err, "runtime_env.working_dir",
            "The working dir is given both in the spec and as a part; leave one out.");
    json_object_set_new(runtime_env, "working_dir", json_string(upload_id(upload).text));
    return true;
}

static bool list_specs(const struct submission *submission, json_t **out, struct error *err) {
    static const char *const keys[] = {"jobs", NULL};
    if (!submission->is_batch) {
        *out = json_pack("[O]", submission->request);
        return true;
    }
    struct section batch;
    if (!section_of_request(submission->request, "A batch", &batch, err) ||
        !fields_known(batch, keys, NULL, err))
        return false;
    *out = json_incref(field_get(batch, "jobs"));
    return (json_array_size(*out) > 0 && json_array_size(*out) <= MAX_BATCH) ||
           fail_member(err, batch, "jobs", "must be a list of 1 to %d specs.", MAX_BATCH);
}

/* Before a working dir is stored, and for a dry run: the packages that the specs name. */
static bool check_packages(const struct order *order, struct error *err) {
    const struct upload *upload = order->submission->working_dir;
    struct caller owner = {.role = ROLE_USER};
    text_copy(owner.owner, sizeof owner.owner, order->origin.owner);
    size_t index;
    const json_t *named;
    json_array_foreach (json_object_get(order->guards, "packages"), index, named) {
        const char *id = json_get_text(named, "id");
        struct package package;
        bool found = upload && text_equal(id, upload_id(upload).text)
                         ? packages_check(order->service, upload, err)
                         : packages_find(order->service, &owner, id, &package, err);
        if (!found) {
            text_copy(err->field, sizeof err->field, json_get_text(named, "field"));
            return false;
        }
    }
    return true;
}

static bool repeat_answer(const struct order *order, const struct rows *earlier,
                          struct submitted *out, struct error *err) {
    submitted_make_room(out, (size_t)rows_count(earlier));
    out->repeated = true;
    for (int row = 0; row < rows_count(earlier); row++)
        if (!job_find(order->service, order->origin.caller, rows_text(earlier, row, "earlier"),
                      ACCESS_READ, &out->drafts[row].job, err))
            return false;
    return true;
}

static bool send_drafts(const struct order *order, const struct submitted *submitted,
                        struct rows **out, struct error *err) {
    struct service *service = order->service;
    OWNED(new_jobs_clear) struct new_jobs jobs = {0};
    OWNED(buffer_clear) struct buffer sweeps = {0};
    for (size_t i = 0; i < submitted->count; i++) {
        new_jobs_add(&jobs, service, &order->origin, &submitted->drafts[i]);
        if (job_is_sweep(&submitted->drafts[i].job)) {
            buffer_add_byte(&sweeps, sweeps.size ? ',' : '[');
            new_jobs_write_trials(&order->origin, &submitted->drafts[i], i + 1, &sweeps);
        }
    }
    if (json_object_size(order->guards) == 0 && sweeps.size == 0)
        return new_jobs_insert(&jobs, service, out, err);
    if (sweeps.size > 0)
        buffer_add_byte(&sweeps, ']');
    OWNED(drop_memory) char *guards = json_to_text(order->guards);
    return store_query(service->requests, sql_submit_jobs, out, err, TEXT(jobs.list.data),
                       TEXT(jobs.specs.data), TEXT(guards), TEXT(sweeps.data));
}

static bool reread(const struct order *order, struct draft *draft, struct error *err) {
    waiting_clear(&draft->waiting);
    return job_find(order->service, order->origin.caller, draft->id.text, ACCESS_READ, &draft->job,
                    err);
}

static bool insert(const struct order *order, struct submitted *out, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!send_drafts(order, out, &rows, err))
        return false;
    if (rows_is_null(rows, 0, "key"))
        return repeat_answer(order, rows, out, err);
    for (int row = 0; row < rows_count(rows); row++) {
        struct draft *draft = &out->drafts[row];
        draft_note_inserted(draft, rows, row);
        if (draft_needs_rereading(draft) && !reread(order, draft, err))
            return false;
    }
    return true;
}

static bool prepare_drafts(struct order *order, const json_t *specs, struct submitted *out,
                           struct error *err) {
    submitted_make_room(out, json_array_size(specs));
    int64_t trials = 0;
    for (size_t i = 0; i < out->count; i++) {
        struct draft *draft = &out->drafts[i];
        if (!draft_prepare(order->service, &order->origin, json_array_get(specs, i), draft, err))
            return order_blame_item(order, i, err);
        trials += job_spec_trial_count(&draft->spec);
        if (trials > MAX_TRIALS)
            return fail_field(err, "jobs", "A batch's sweeps may have %d trials in all.",
                              MAX_TRIALS);
        order_guard_draft(order, i, draft);
    }
    return true;
}

static bool make_jobs(struct order *order, struct submitted *out, struct error *err) {
    const struct submission *submission = order->submission;
    struct service *service = order->service;
    OWNED(drop_json) json_t *specs = NULL;
    if (!list_specs(submission, &specs, err) || !service_check_storage(service, 0, err))
        return false;
    /* A child is told of its parent's room, and a dry run is asked for nothing but the answer. */
    if (order->origin.caller->job || submission->dry_run)
        inbox_sync(service->inbox, false);
    if (!prepare_drafts(order, specs, out, err))
        return false;
    if ((submission->working_dir || submission->dry_run) && !check_packages(order, err))
        return false;
    if (submission->dry_run)
        return true;
    if (submission->working_dir &&
        !packages_store(service, order->origin.owner, submission->working_dir, err))
        return false;
    return insert(order, out, err);
}

bool submit_order(struct order *order, struct submitted *out, struct error *err) {
    const struct caller *caller = order->origin.caller;
    order_guard_idempotency(order);
    json_object_set(order->guards, "alias", order->submission->alias);
    if (caller->job)
        json_object_set_new(order->guards, "parent_attempt", json_integer(caller->attempt));
    if (make_jobs(order, out, err))
        return true;

    /* What was accepted once is answered again, even if it would be refused by now. */
    const char *key = json_get_text(order->guards, "idempotency_key");
    OWNED(drop_rows) struct rows *rows = NULL;
    return key && err->kind != ERROR_UNAVAILABLE &&
           store_query(order->service->requests, sql_earlier_jobs, &rows, err,
                       TEXT(order->origin.owner), TEXT(key),
                       TEXT(json_get_text(order->guards, "request_hash"))) &&
           rows_count(rows) > 0 && repeat_answer(order, rows, out, err);
}

bool submit_jobs(struct service *service, const struct caller *caller,
                 const struct submission *submission, struct submitted *out, struct error *err) {
    if (submission->working_dir && json_is_object(submission->request) &&
        !name_working_dir(submission->request, submission->working_dir, err))
        return false;
    OWNED(order_clear) struct order order = order_new(service, caller, submission);
    return submit_order(&order, out, err);
}
