#include "cli/connection/find_pipeline.h"

#include "base/text.h"
#include "cli/connection/remote.h"
#include "cli/show/describe.h"

static bool list_jobs(struct cli *cli, const char *id, bool mine, json_t **reply,
                      struct error *err) {
    OWNED(buffer_clear) struct buffer path = {0};
    buffer_add_text(&path, "/jobs?trials=false");
    query_add(&path, "metadata." PIPELINE_TAG, id);
    query_add(&path, "mine", mine ? "true" : NULL);
    return remote_list(cli, path.data, "jobs", 0, reply, err);
}

bool has_own_pipeline(struct cli *cli, const char *id, bool *out, struct error *err) {
    OWNED(drop_json) json_t *reply = NULL;
    if (!list_jobs(cli, id, true, &reply, err))
        return false;
    *out = json_array_size(json_object_get(reply, "jobs")) > 0;
    return true;
}

/* Two owners who give the same idempotency key get the same id, and an admin sees both. */
static bool list_one_owners_jobs(struct cli *cli, const char *id, json_t **reply,
                                 struct error *err) {
    if (!list_jobs(cli, id, true, reply, err))
        return false;
    if (json_array_size(json_object_get(*reply, "jobs")))
        return true;
    json_decref(TAKE(*reply));
    if (!list_jobs(cli, id, false, reply, err))
        return false;
    const json_t *first = json_array_get(json_object_get(*reply, "jobs"), 0), *job;
    EACH(job, *reply, "jobs") {
        if (!text_equal(member(job, "owner"), member(first, "owner")))
            return fail(err, ERROR_CONFLICT,
                        "Several owners have a %s. Choose its jobs with the filters "
                        "`--metadata " PIPELINE_TAG "=%s --owner NAME`.",
                        id, id);
    }
    return true;
}

bool find_pipeline(struct cli *cli, const char *id, json_t **jobs, struct error *err) {
    OWNED(drop_json) json_t *reply = NULL;
    if (!list_one_owners_jobs(cli, id, &reply, err))
        return false;
    const json_t *newest_first = json_object_get(reply, "jobs");
    if (json_array_size(newest_first) == 0)
        return fail(err, ERROR_NOT_FOUND, "No job that you can see is of %s. See `jobsubmit list`.",
                    id);
    *jobs = json_array();
    for (size_t i = json_array_size(newest_first); i-- > 0;)
        json_array_append(*jobs, json_array_get(newest_first, i));
    return true;
}
