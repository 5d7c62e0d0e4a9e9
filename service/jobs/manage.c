#include "service/jobs/manage.h"

#include "base/text.h"
#include "job/spec.h"
#include "service/cluster/queues.h"
#include "service/jobs/waiting.h"
#include "store/store.h"

#define PATCH_TRIES 10

bool job_cancel(struct service *service, const struct job_record *job, struct error *err) {
    int64_t after = 0;
    do {
        OWNED(drop_rows) struct rows *rows = NULL;
        if (!store_query(service->requests, sql_cancel_job, &rows, err, INTEGER(job->key),
                         INTEGER(after)))
            return false;
        after = rows_integer(rows, 0, "go_on_after");
    } while (after);
    return true;
}

bool job_hold(struct service *service, const struct job_record *job, struct error *err) {
    return store_query(service->requests, sql_hold_job, NULL, err, INTEGER(job->key),
                       BOOLEAN(true));
}

bool job_release(struct service *service, const struct job_record *job, struct error *err) {
    return store_query(service->requests, sql_hold_job, NULL, err, INTEGER(job->key),
                       BOOLEAN(false));
}

bool job_delete(struct service *service, const struct job_record *job, struct error *err) {
    return store_query(service->requests, sql_delete_job, NULL, err, INTEGER(job->key));
}

struct patched {
    struct spec_patch patch;
    json_t *queued_limits;
};

static void patched_clear(struct patched *patched) {
    spec_patch_clear(&patched->patch);
    json_decref(patched->queued_limits);
}

static bool apply_patch(struct service *service, const struct caller *caller,
                        const struct job_record *job, const json_t *patch, struct patched *out,
                        struct error *err) {
    if (job_is_trial(job) && json_object_get(patch, "keep"))
        return fail_field(err, "keep",
                          "A trial stays as long as its sweep; change that job's keep.");
    OWNED(job_spec_clear) struct job_spec spec = {0};
    if (!job_spec_from_text(job->spec, &spec, err))
        return false;
    const char *name = json_get_text(patch, "queue");
    OWNED(view_unlock) struct scheduler_view *view = NULL;
    const struct queue_settings *queue;
    if (!queues_lock(service, name ? name : spec.queue, "queue", &view, &queue, err)) {
        /* A finished job's queue may be gone, and its `keep` must still be changeable. */
        if (name)
            return false;
        queue = view_find_queue(view, "default");
    }
    out->queued_limits = queues_queued_limits(queue);
    return job_spec_patch(&spec, patch, queue, caller->role == ROLE_ADMIN, &out->patch, err);
}

static bool try_patch(struct service *service, const struct caller *caller, const char *id,
                      json_t *patch, bool *applied, struct error *err) {
    static const char *const scopes[] = {
        [PATCH_ANY_JOB] = "any", [PATCH_LIVE_JOB] = "live", [PATCH_QUEUED_JOB] = "queued"};
    OWNED(job_record_clear) struct job_record job = {0};
    OWNED(patched_clear) struct patched patched = {0};
    if (!job_find(service, caller, id, ACCESS_MANAGE, &job, err) ||
        !apply_patch(service, caller, &job, patch, &patched, err))
        return false;

    OWNED(drop_memory)
    char *shared = job_is_sweep(&job) ? job_spec_of_trials(&patched.patch.spec) : NULL;
    OWNED(drop_memory) char *spec = job_spec_to_text(&patched.patch.spec);
    OWNED(drop_memory) char *changed = json_to_text(patched.patch.changed);
    OWNED(drop_memory)
    char *limits = patched.queued_limits ? json_to_text(patched.queued_limits) : NULL;
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_patch_job, &rows, err, INTEGER(job.key), TEXT(job.spec),
                     TEXT(spec), INTEGER(job_shape_id(&patched.patch.spec, &job)),
                     TEXT(scopes[patched.patch.scope]), TEXT(patched.patch.field), TEXT(changed),
                     TEXT(limits), TEXT(shared)))
        return false;
    *applied = rows_bool(rows, 0, "applied");
    return true;
}

bool job_patch(struct service *service, const struct caller *caller, const char *id, json_t *patch,
               struct error *err) {
    bool applied = false;
    for (int tries = 0; tries < PATCH_TRIES && !applied; tries++)
        if (!try_patch(service, caller, id, patch, &applied, err))
            return false;
    return applied || fail(err, ERROR_CONFLICT, "Others keep changing this job; try again.");
}
