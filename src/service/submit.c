#include "service/submit.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "job/spec.h"
#include "service/batcher.h"
#include "service/keys.h"
#include "service/queues.h"

/* A job on its way to the database. */
struct draft {
    const struct submission *submission;
    const struct caller *caller;
    const char *owner, *account, *checkpoint;
    struct job_spec spec;
    json_t *guards; /* What submit_job() in the database must check; empty for most. */
};

static void draft_clear(struct draft *draft) {
    job_spec_clear(&draft->spec);
    json_decref(draft->guards);
}

void submitted_clear(struct submitted *submitted) {
    job_record_clear(&submitted->job);
    waiting_clear(&submitted->waiting);
    json_decref(submitted->spec);
    buffer_clear(&submitted->spec_text);
    buffer_clear(&submitted->ancestors);
    buffer_clear(&submitted->secret_names);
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

/* Signed, since a bare hash of the request would let its secrets be guessed. */
static void guard_idempotency(const struct service *service, struct draft *draft) {
    const char *key = draft->submission->idempotency_key;
    if (!key || draft->submission->dry_run)
        return;
    OWNED(drop_memory)
    char *request =
        json_dumps(draft->submission->request, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    OWNED(drop_memory)
    char *whole = xasprintf("%s %" PRId64 " %s %" PRId64, request, draft->caller->job,
                            draft->checkpoint ? draft->checkpoint : "",
                            json_get_integer(draft->guards, "locks_of"));
    json_object_set_new(draft->guards, "idempotency_key", json_text(key));
    json_object_set_new(draft->guards, "request_hash",
                        json_string(keys_sign(service->keys, "request", whole).hex));
}

static void guard_packages(struct draft *draft) {
    OWNED(strings_clear) struct strings ids = {0}, fields = {0};
    job_spec_packages(draft->spec.json, &ids, &fields);
    if (ids.count == 0)
        return;
    json_t *packages = json_array();
    for (size_t i = 0; i < ids.count; i++)
        json_array_append_new(packages,
                              json_pack("{ss ss}", "id", ids.items[i], "field", fields.items[i]));
    json_object_set_new(draft->guards, "packages", packages);
}

static bool parse_spec(struct service *service, struct draft *draft, struct error *err) {
    const json_t *request = draft->submission->request;
    OWNED(board_unlock) struct board *board = NULL;
    const struct queue_settings *queue;
    if (!queues_lock(service, job_spec_queue_name(request), "queue", &board, &queue, err) ||
        !job_spec_parse(request, queue, draft->caller->role == ROLE_ADMIN, &draft->spec, err))
        return false;
    json_t *limits = queues_queued_limits(queue);
    if (limits)
        json_object_set_new(draft->guards, "queued_limits", limits);
    guard_packages(draft);
    return true;
}

static void list_secret_names(json_t *secrets, struct buffer *out) {
    const char *name;
    json_t *value;
    json_object_foreach(secrets, name, value) {
        buffer_add_byte(out, out->size ? ',' : '[');
        buffer_add_json_string(out, name);
    }
    if (out->size)
        buffer_add_byte(out, ']');
}

/* The job as it will be, but for its key. */
static void describe(const struct service *service, const struct draft *draft,
                     struct submitted *out) {
    const struct caller *caller = draft->caller;
    out->id = uuid_text_random();
    out->spec = json_incref(draft->spec.json);
    buffer_add_json(&out->spec_text, out->spec);
    list_secret_names(draft->spec.secrets, &out->secret_names);
    if (caller->job)
        buffer_add_keys(&out->ancestors, caller->lineage.keys, caller->lineage.count);
    int64_t now = service_now(service);
    out->job = (struct job_record){
        .state = JOB_QUEUED,
        .id = out->id.text,
        .name = json_get_text(out->spec, "name"),
        .owner = draft->owner,
        .account = draft->account,
        .parent = caller->job ? caller->job_id.text : NULL,
        .ancestors = out->ancestors.data,
        .spec = out->spec_text.data,
        .secret_names = out->secret_names.data,
        .submitted_at = now,
        .since = now,
    };
    OWNED(shape_clear) struct shape shape = {0};
    job_shape(out->spec, &out->job, &shape);
    out->job.shape = shape_id(&shape);
}

static bool explain(struct service *service, const struct draft *draft, struct submitted *out,
                    struct error *err) {
    /* What is refused, or is told of its parent's room, is judged on nothing stale. */
    bool must_fit = text_equal(json_get_text(out->spec, "on_unschedulable"), "fail");
    if (must_fit || draft->caller->job || draft->submission->dry_run)
        board_sync(service->board, must_fit);
    /* A hint may name the job in a command, which for a dry run's id would fail. */
    struct job_record job = out->job;
    job.id = draft->submission->dry_run ? NULL : job.id;
    waiting_explain(service, &job, caller_scope(draft->caller), &out->waiting);
    if (!must_fit || out->waiting.why.reason != WAIT_INFEASIBLE)
        return true;
    error_set(err, ERROR_UNPROCESSABLE, "%s %s", out->waiting.why.message, out->waiting.why.hint);
    err->code = "infeasible";
    return false;
}

/* Jobs with the same key are likely to find each other's environment, or else code, cached. */
static int64_t cache_key(const json_t *spec) {
    static const char *const deciding[] = {"pip", "conda", "project", "working_dir"};
    for (size_t i = 0; i < COUNT_OF(deciding); i++) {
        const json_t *value = json_object_get(json_object_get(spec, "runtime_env"), deciding[i]);
        if (!value)
            continue;
        OWNED(drop_memory) char *text = json_to_text(value);
        struct digest digest = digest_of(text, strlen(text));
        digest.hex[15] = '\0';
        return strtoll(digest.hex, NULL, 16);
    }
    return 0;
}

static void add_member(struct buffer *out, const char *key, const char *json) {
    if (json)
        buffer_printf(out, ",\"%s\":%s", key, json);
}

static void add_text_member(struct buffer *out, const char *key, const char *text) {
    if (!text)
        return;
    add_member(out, key, "");
    buffer_add_json_string(out, text);
}

static void add_secrets(const struct service *service, const struct draft *draft, const char *id,
                        struct buffer *out) {
    if (json_object_size(draft->spec.secrets) == 0)
        return;
    OWNED(buffer_clear) struct buffer sealed = {0};
    keys_seal(service->keys, id, draft->spec.secrets, &sealed);
    OWNED(drop_memory) char *hex = xcalloc(2 * sealed.size + 1, 1);
    hex_encode(hex, sealed.data, sealed.size);
    buffer_printf(out, ",\"secrets\":\"\\\\x%s\"", hex);
}

/* As the database's type new_job. The spec is spliced in as text, and stored as that very text. */
static char *new_job_json(const struct service *service, const struct draft *draft,
                          const struct job_record *job) {
    const json_t *spec = draft->spec.json, *metadata = json_object_get(spec, "metadata");
    struct buffer out = {0};
    buffer_printf(&out, "{\"id\":\"%s\",\"shape\":%" PRId64 ",\"cache_key\":%" PRId64, job->id,
                  job->shape, cache_key(spec));
    add_text_member(&out, "owner", job->owner);
    add_text_member(&out, "account", job->account);
    add_text_member(&out, "queue", json_get_text(spec, "queue"));
    add_text_member(&out, "share_key", json_get_text(spec, "share_key"));
    add_text_member(&out, "name", job->name);
    add_text_member(&out, "parent_id", job->parent);
    add_text_member(&out, "checkpoint", draft->checkpoint);
    add_member(&out, "ancestors", job->ancestors);
    add_member(&out, "spec", job->spec);
    add_member(&out, "secret_names", job->secret_names);
    add_secrets(service, draft, job->id, &out);
    add_member(&out, "queue_timeout", "");
    buffer_add_json(&out, json_object_get(spec, "queue_timeout"));
    if (json_object_size(metadata) > 0) {
        add_member(&out, "metadata", "");
        buffer_add_json(&out, metadata);
    }
    buffer_add_byte(&out, '}');
    return buffer_take(&out);
}

static bool repeat_answer(struct service *service, const struct caller *caller, const char *id,
                          struct submitted *out, struct error *err) {
    out->repeated = true;
    return job_find(service, caller, id, ACCESS_READ, &out->job, err);
}

static bool insert(struct service *service, const struct draft *draft, struct submitted *out,
                   struct error *err) {
    OWNED(drop_memory) char *job = new_job_json(service, draft, &out->job);
    OWNED(drop_rows) struct rows *rows = NULL;
    if (json_object_size(draft->guards) == 0) {
        struct batch_items item = {.json = job, .count = 1};
        if (!batcher_run(service->submissions, &item, &rows, err))
            return false;
    } else {
        OWNED(drop_memory) char *guards = json_to_text(draft->guards);
        if (!store_query(service->requests, sql_submit_job, &rows, err, TEXT(job), TEXT(guards)))
            return false;
        if (!rows_is_null(rows, 0, "earlier"))
            return repeat_answer(service, draft->caller, rows_text(rows, 0, "earlier"), out, err);
    }
    out->job.key = rows_integer(rows, 0, "key");
    out->job.since = out->job.submitted_at = rows_integer(rows, 0, "submitted_at");
    out->waiting.warning.since = out->job.since;
    return true;
}

/* Before a working dir is stored, and for a dry run: the packages that the spec names. */
static bool check_packages(struct service *service, const struct draft *draft, struct error *err) {
    const struct upload *upload = draft->submission->working_dir;
    struct caller owner = {.role = ROLE_USER};
    text_copy(owner.owner, sizeof owner.owner, draft->owner);
    size_t index;
    const json_t *named;
    json_array_foreach(json_object_get(draft->guards, "packages"), index, named) {
        const char *id = json_get_text(named, "id");
        struct package package;
        bool found = upload && text_equal(id, upload_id(upload).text)
                         ? packages_check(service, upload, err)
                         : packages_find(service, &owner, id, &package, err);
        if (!found) {
            text_copy(err->field, sizeof err->field, json_get_text(named, "field"));
            return false;
        }
    }
    return true;
}

static bool make_job(struct service *service, struct draft *draft, struct submitted *out,
                     struct error *err) {
    const struct submission *submission = draft->submission;
    if (!parse_spec(service, draft, err) || !service_check_storage(service, 0, err))
        return false;
    describe(service, draft, out);
    if ((submission->working_dir || submission->dry_run) && !check_packages(service, draft, err))
        return false;
    if (!explain(service, draft, out, err))
        return false;
    if (submission->dry_run)
        return true;
    if (submission->working_dir &&
        !packages_store(service, draft->owner, submission->working_dir, err))
        return false;
    return insert(service, draft, out, err);
}

static bool submit(struct service *service, struct draft *draft, struct submitted *out,
                   struct error *err) {
    guard_idempotency(service, draft);
    if (draft->caller->job)
        json_object_set_new(draft->guards, "parent_attempt", json_integer(draft->caller->attempt));
    if (make_job(service, draft, out, err))
        return true;

    /* What was accepted once is answered again, even if it would be refused by now. */
    const char *key = json_get_text(draft->guards, "idempotency_key");
    OWNED(drop_rows) struct rows *rows = NULL;
    return key && err->kind != ERROR_UNAVAILABLE &&
           store_query(service->requests, sql_earlier_job, &rows, err, TEXT(draft->owner),
                       TEXT(key), TEXT(json_get_text(draft->guards, "request_hash"))) &&
           !rows_is_null(rows, 0, "earlier") &&
           repeat_answer(service, draft->caller, rows_text(rows, 0, "earlier"), out, err);
}

static struct draft new_draft(const struct caller *caller, const struct submission *submission) {
    return (struct draft){submission, caller, caller->owner,
                          *caller->account ? caller->account : NULL, .guards = json_object()};
}

bool submit_job(struct service *service, const struct caller *caller,
                const struct submission *submission, struct submitted *out, struct error *err) {
    if (submission->working_dir && json_is_object(submission->request) &&
        !name_working_dir(submission->request, submission->working_dir, err))
        return false;
    OWNED(draft_clear) struct draft draft = new_draft(caller, submission);
    return submit(service, &draft, out, err);
}

bool submit_rerun(struct service *service, const struct caller *caller,
                  const struct job_record *source, bool resume, const char *idempotency_key,
                  struct submitted *out, struct error *err) {
    if (resume && !job_state_is_final(source->state))
        return fail(err, ERROR_CONFLICT,
                    "This job still uses its checkpoint folder; resume it once it has ended.");
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_rerun_source, &rows, err, INTEGER(source->key)))
        return false;
    if (rows_count(rows) == 0)
        return fail(err, ERROR_NOT_FOUND, "Job %s has just been deleted.", source->id);
    size_t size;
    const char *sealed = rows_bytes(rows, 0, "secrets", &size);
    json_t *secrets;
    if (!keys_unseal(service->keys, source->id, sealed, size, &secrets, err))
        return false;
    OWNED(drop_json) json_t *request = json_loads(source->spec, 0, NULL);
    json_object_set_new(request, "secrets", secrets);

    struct submission submission = {.request = request, .idempotency_key = idempotency_key};
    OWNED(draft_clear) struct draft draft = new_draft(caller, &submission);
    /* It stays its owner's, whose packages and secrets it has, when an admin runs it again. */
    if (!text_equal(source->owner, caller->owner)) {
        draft.owner = source->owner;
        draft.account = source->account;
    }
    draft.checkpoint = resume ? rows_text(rows, 0, "checkpoint") : NULL;
    json_object_set_new(draft.guards, "locks_of", json_integer(source->key));
    return submit(service, &draft, out, err);
}
