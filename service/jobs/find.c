#include "service/jobs/find.h"

#include "base/json.h"
#include "base/text.h"
#include "service/batcher.h"

static int64_t expiry(const struct service *service, const struct rows *rows, int row) {
    int64_t finished_at = rows_integer(rows, row, "finished_at");
    if (!rows_is_null(rows, row, "kept_for_ever"))
        return rows_integer(rows, row, "expires_at");
    return finished_at && service->options.keep_jobs ? finished_at + service->options.keep_jobs : 0;
}

struct job_record job_from_row(const struct service *service, const struct rows *rows, int row) {
    struct job_record job = {
        .key = rows_integer(rows, row, "key"),
        .shape = rows_integer(rows, row, "shape"),
        .attempt = rows_integer(rows, row, "attempt"),
        .id = rows_text(rows, row, "id"),
        .name = rows_text(rows, row, "name"),
        .owner = rows_text(rows, row, "owner"),
        .account = rows_text(rows, row, "account"),
        .parent = rows_text(rows, row, "parent"),
        .index = rows_integer(rows, row, "index"),
        .node_names = rows_text(rows, row, "node_names"),
        .progress = rows_text(rows, row, "progress"),
        .result = rows_text(rows, row, "result"),
        .counts = rows_text(rows, row, "counts"),
        .params = rows_text(rows, row, "params"),
        .gate = rows_text(rows, row, "gate"),
        .signal = rows_text(rows, row, "signal"),
        .ancestors = rows_text(rows, row, "ancestors"),
        .spec = rows_text(rows, row, "spec"),
        .secret_names = rows_text(rows, row, "secret_names"),
        .failure = rows_text(rows, row, "failure"),
        .usage = rows_text(rows, row, "usage"),
        .warnings = rows_text(rows, row, "warnings"),
        .submitted_at = rows_integer(rows, row, "submitted_at"),
        .started_at = rows_integer(rows, row, "started_at"),
        .finished_at = rows_integer(rows, row, "finished_at"),
        .expires_at = expiry(service, rows, row),
        .since = rows_integer(rows, row, "since"),
        .not_before = rows_integer(rows, row, "not_before"),
        .held = rows_bool(rows, row, "held"),
        .has_exit_code = !rows_is_null(rows, row, "exit_code"),
        .exit_code = rows_integer(rows, row, "exit_code"),
    };
    job_state_parse(rows_text(rows, row, "state"), &job.state);
    return job;
}

void job_record_clear(struct job_record *job) {
    drop_rows(&job->rows);
}

static bool descends_from(const struct job_record *job, int64_t ancestor) {
    struct ancestors ancestors = ancestors_parse(job->ancestors);
    for (size_t i = 0; i < ancestors.count; i++)
        if (ancestors.keys[i] == ancestor)
            return true;
    return false;
}

static bool may_read(const struct caller *caller, const struct job_record *job) {
    if (caller->role == ROLE_JOB)
        return job->key == caller->job || descends_from(job, caller->job);
    return !caller_scope(caller) || text_equal(job->owner, caller->owner);
}

static bool fail_no_job(const char *id, struct error *err) {
    error_set(err, ERROR_NOT_FOUND, "There is no job %.64s; GET /jobs lists yours, with their ids.",
              id);
    err->code = "job_not_found";
    return false;
}

/* A job's token may also read the jobs that it comes after. */
static bool check_comes_after(struct service *service, const struct caller *caller,
                              const struct job_record *job, enum access access, struct error *err) {
    if (caller->role != ROLE_JOB || access != ACCESS_READ)
        return fail_no_job(job->id, err);
    OWNED(drop_rows) struct rows *rows = NULL;
    return store_query(service->requests, sql_comes_after, &rows, err, INTEGER(caller->job),
                       INTEGER(job->key)) &&
           (rows_bool(rows, 0, "yes") || fail_no_job(job->id, err));
}

bool jobs_read(struct service *service, const char *const *ids, size_t count, struct rows **out,
               struct error *err) {
    OWNED(buffer_clear) struct buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        struct uuid_text uuid;
        buffer_add_text(&list, i ? "," : "");
        buffer_add_json_string(&list, uuid_text_parse(ids[i], &uuid) ? uuid.text : NULL);
    }
    OWNED(drop_rows) struct rows *rows = NULL;
    struct batch_items items = {.json = list.data, .count = (int)count};
    if (!batcher_run(service->reads, &items, &rows, err))
        return false;
    for (size_t i = 0; i < count; i++)
        out[i] = rows_slice(rows, (int)i, 1);
    return true;
}

bool job_take(struct service *service, const struct caller *caller, const char *id,
              enum access access, struct rows **row, struct job_record *out, struct error *err) {
    if (rows_is_null(*row, 0, "key"))
        return fail_no_job(id, err);
    struct job_record job = job_from_row(service, *row, 0);
    if (!may_read(caller, &job) && !check_comes_after(service, caller, &job, access, err))
        return false;
    if (access == ACCESS_MANAGE && job.key == caller->job)
        return fail(err, ERROR_FORBIDDEN, "A job's token manages its descendants, not the job.");
    *out = job;
    out->rows = TAKE(*row);
    return true;
}

bool job_find(struct service *service, const struct caller *caller, const char *id,
              enum access access, struct job_record *out, struct error *err) {
    OWNED(drop_rows) struct rows *row = NULL;
    return jobs_read(service, &id, 1, &row, err) &&
           job_take(service, caller, id, access, &row, out, err);
}

bool job_note_waits(struct service *service, const struct caller *caller, const int64_t *keys,
                    size_t count, struct error *err) {
    if (caller->role != ROLE_JOB || count == 0)
        return true;
    OWNED(buffer_clear) struct buffer targets = {0};
    buffer_add_keys(&targets, keys, count);
    return store_query(service->requests, sql_note_waits, NULL, err, INTEGER(caller->job),
                       TEXT(targets.data), INTEGER(service->options.warn_after));
}
