#include "service/submit/rerun.h"

#include "base/text.h"
#include "service/auth/keys.h"

/* The request that would make the job again, from its spec and its secrets. */
static bool restore_request(const struct service *service, const struct job_record *source,
                            const struct rerun_source *sealed, json_t **out, struct error *err) {
    OWNED(drop_json) json_t *secrets = NULL, *webhook = NULL;
    if (!keys_unseal(service->keys, sealed->sealed_for, sealed->secrets, &secrets, err) ||
        !keys_unseal(service->keys, source->id, sealed->webhook_secret, &webhook, err))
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
    OWNED(drop_result) struct result *found = NULL;
    struct rerun_source stored;
    if (!store_rerun_source(service->requests, source->key, &stored, &found, err))
        return false;
    if (!found)
        return fail(err, ERROR_NOT_FOUND, "Job %s has just been deleted.", source->id);
    OWNED(drop_json) json_t *request = NULL;
    if (!restore_request(service, source, &stored, &request, err))
        return false;

    struct submission submission = {caller,
                                    request,
                                    .idempotency_key = how.idempotency_key,
                                    .source = source,
                                    .checkpoint = how.resume ? stored.checkpoint : NULL,
                                    .only_failed = how.only_failed};
    return submit_jobs(service, &submission, out, err);
}
