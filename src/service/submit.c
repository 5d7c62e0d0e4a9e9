#include "service/submit.h"

#include <inttypes.h>

#include "base/text.h"
#include "job/fields.h"
#include "service/board.h"
#include "service/keys.h"

/* One request in hand. */
struct order {
    struct service *service;
    const struct submission *submission;
    struct origin origin;
    json_t *guards; /* What submit_jobs() in the database must check; empty for most. */
};

static void order_clear(struct order *order) {
    json_decref(order->guards);
}

void submitted_clear(struct submitted *submitted) {
    for (size_t i = 0; i < submitted->count; i++)
        draft_clear(&submitted->drafts[i]);
    free(submitted->drafts);
    *submitted = (struct submitted){0};
}

static void make_room(struct submitted *submitted, size_t count) {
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

/* "jobs[3].resources.gpus", in a batch. */
static char *field_of_item(const struct order *order, size_t index, const char *field) {
    if (!order->submission->is_batch)
        return xstrdup(field);
    return xasprintf("jobs[%zu]%s%s", index, *field ? "." : "", field);
}

static bool blame_item(const struct order *order, size_t index, struct error *err) {
    OWNED(drop_memory) char *field = field_of_item(order, index, err->field);
    text_copy(err->field, sizeof err->field, field);
    return order->submission->is_batch && fail_prefix(err, "jobs[%zu]: ", index);
}

/* Signed, since a bare hash of the request would let its secrets be guessed. */
static void guard_idempotency(struct order *order) {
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

static void guard_draft(struct order *order, size_t index, const struct draft *draft) {
    guard_dependencies(order, index, json_object_get(draft->spec.json, "after"));
    if (draft->queued_limits)
        json_object_set(guard(order, "queued_limits", json_object),
                        json_get_text(draft->spec.json, "queue"), draft->queued_limits);
    OWNED(strings_clear) struct strings ids = {0}, fields = {0};
    job_spec_packages(draft->spec.json, &ids, &fields);
    for (size_t i = 0; i < ids.count; i++) {
        OWNED(drop_memory) char *field = field_of_item(order, index, fields.items[i]);
        json_array_append_new(
            guard(order, "packages", json_array),
            json_pack("{si ss ss}", "item", (int)index + 1, "id", ids.items[i], "field", field));
    }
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
    make_room(out, (size_t)rows_count(earlier));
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
        draft_write(service, &order->origin, &submitted->drafts[i], &jobs);
        if (job_is_sweep(&submitted->drafts[i].job)) {
            buffer_add_byte(&sweeps, sweeps.size ? ',' : '[');
            draft_write_trials(&order->origin, &submitted->drafts[i], i + 1, &sweeps);
        }
    }
    if (json_object_size(order->guards) == 0 && sweeps.size == 0)
        return store_query(service->requests, sql_insert_jobs, out, err, TEXT(jobs.list.data),
                           TEXT(jobs.specs.data));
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

static void note_inserted(struct draft *draft, const struct rows *rows, int row) {
    draft->job.key = rows_integer(rows, row, "key");
    draft->job.since = draft->job.submitted_at = rows_integer(rows, row, "submitted_at");
    draft->waiting.warning.since = draft->job.since;
}

static bool insert(const struct order *order, struct submitted *out, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!send_drafts(order, out, &rows, err))
        return false;
    if (rows_is_null(rows, 0, "key"))
        return repeat_answer(order, rows, out, err);
    for (int row = 0; row < rows_count(rows); row++) {
        struct draft *draft = &out->drafts[row];
        note_inserted(draft, rows, row);
        if (draft_needs_rereading(draft) && !reread(order, draft, err))
            return false;
    }
    return true;
}

static bool prepare_drafts(struct order *order, const json_t *specs, struct submitted *out,
                           struct error *err) {
    make_room(out, json_array_size(specs));
    int64_t trials = 0;
    for (size_t i = 0; i < out->count; i++) {
        struct draft *draft = &out->drafts[i];
        if (!draft_prepare(order->service, &order->origin, json_array_get(specs, i), draft, err))
            return blame_item(order, i, err);
        trials += job_spec_trial_count(draft->spec.json);
        if (trials > MAX_TRIALS)
            return fail_field(err, "jobs", "A batch's sweeps may have %d trials in all.",
                              MAX_TRIALS);
        guard_draft(order, i, draft);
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
        board_sync(service->board, false);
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

static bool submit(struct order *order, struct submitted *out, struct error *err) {
    const struct caller *caller = order->origin.caller;
    guard_idempotency(order);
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

static struct order new_order(struct service *service, const struct caller *caller,
                              const struct submission *submission) {
    struct origin origin = {caller, caller->owner, *caller->account ? caller->account : NULL,
                            .dry_run = submission->dry_run};
    return (struct order){service, submission, origin, json_object()};
}

bool submit_jobs(struct service *service, const struct caller *caller,
                 const struct submission *submission, struct submitted *out, struct error *err) {
    if (submission->working_dir && json_is_object(submission->request) &&
        !name_working_dir(submission->request, submission->working_dir, err))
        return false;
    OWNED(order_clear) struct order order = new_order(service, caller, submission);
    return submit(&order, out, err);
}

static bool join(struct service *service, struct joint_submission *joint, struct new_jobs *jobs) {
    OWNED(order_clear)
    struct order order = new_order(service, joint->caller, &(struct submission){0});
    order.origin.is_hurried = true;
    make_room(&joint->submitted, 1);
    struct draft *draft = joint->submitted.drafts;
    if (!service_check_storage(service, 0, &joint->err) ||
        !draft_prepare(service, &order.origin, joint->request, draft, &joint->err))
        return false;
    guard_draft(&order, 0, draft);
    if (json_object_size(order.guards) > 0 || job_is_sweep(&draft->job))
        return false;
    draft_write(service, &order.origin, draft, jobs);
    return true;
}

void submit_jointly(struct service *service, struct joint_submission *const *all, size_t count) {
    OWNED(new_jobs_clear) struct new_jobs jobs = {0};
    for (size_t i = 0; i < count; i++)
        if (!join(service, all[i], &jobs))
            submitted_clear(&all[i]->submitted);
    if (jobs.list.size == 0)
        return;
    OWNED(drop_rows) struct rows *rows = NULL;
    struct error err;
    bool made = store_query(service->requests, sql_insert_jobs, &rows, &err, TEXT(jobs.list.data),
                            TEXT(jobs.specs.data));
    int row = 0;
    for (size_t i = 0; i < count; i++) {
        struct joint_submission *joint = all[i];
        if (joint->submitted.count == 0)
            continue;
        if (made) {
            joint->outcome = JOINT_MADE;
            note_inserted(joint->submitted.drafts, rows, row++);
            continue;
        }
        /* One caller's fault must not fail the others. But what may have committed is not tried
         * again. */
        joint->outcome = err.kind == ERROR_UNAVAILABLE ? JOINT_FAILED : JOINT_LEFT_OUT;
        joint->err = err;
        submitted_clear(&joint->submitted);
    }
}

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
    OWNED(order_clear) struct order order = new_order(service, caller, &submission);
    /* It stays its owner's, whose packages and secrets it has, when an admin runs it again. */
    if (!text_equal(source->owner, caller->owner)) {
        order.origin.owner = source->owner;
        order.origin.account = source->account;
    }
    order.origin.source = source;
    order.origin.only_failed = how.only_failed;
    order.origin.checkpoint = how.resume ? rows_text(rows, 0, "checkpoint") : NULL;
    json_object_set_new(order.guards, "locks_of", json_integer(source->key));
    return submit(&order, out, err);
}
