#include "service/jobs/find.h"

bool job_check_found(const struct job_record *job, const char *id, struct error *err) {
    if (job->key)
        return true;
    error_set(err, ERROR_NOT_FOUND, "There is no job %.64s; GET /jobs lists yours, with their ids.",
              id);
    err->code = "job_not_found";
    return false;
}

bool job_find(struct service *service, const struct caller *caller, const char *id,
              enum access access, struct job_record *out, struct error *err) {
    struct job_lookup lookup = {id, caller_viewer(caller)};
    OWNED(records_clear) struct job_records found = {0};
    if (!store_read_jobs(service->requests, &lookup, 1, access == ACCESS_READ, &found, err) ||
        !job_check_found(found.items, id, err))
        return false;
    if (access == ACCESS_MANAGE && found.items->key == caller->job)
        return fail(err, ERROR_FORBIDDEN, "A job's token manages its descendants, not the job.");
    *out = *found.items;
    out->storage = TAKE(found.result);
    return true;
}

bool job_note_waits(struct service *service, const struct caller *caller, const int64_t *keys,
                    size_t count, struct error *err) {
    return caller->role != ROLE_JOB || count == 0 ||
           store_note_waits(service->requests, caller->job, keys, count,
                            service->options.warn_after, err);
}
