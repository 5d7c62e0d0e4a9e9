#include "service/submit/rerun.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "job/batch_names.h"
#include "job/fields.h"
#include "service/submit/rerun_job.h"
#include "store/checkpoints.h"
#include "store/reruns.h"

#define ID_SIZE (sizeof(struct uuid_text) - 1)

/* The source's rerun, and then its followers'. */
struct reruns {
    struct rerun_job *items;
    size_t count;
    json_t *new_ids; /* By the old ones. */
};

static void reruns_clear(struct reruns *reruns) {
    for (size_t i = 0; i < reruns->count; i++)
        rerun_job_clear(&reruns->items[i]);
    free(reruns->items);
    json_decref(reruns->new_ids);
}

static bool check_rerun(const struct job_record *source, struct rerun how, struct error *err) {
    if (how.only_failed && !job_is_sweep(source))
        return fail_field(err, "failed", "failed is for a sweep; this job has no trials.");
    /* Storing the trials would refuse it too, but a dry run stores none. */
    if (how.only_failed && how.dry_run && source->state == JOB_SUCCEEDED &&
        job_unsuccessful_trials(source) == 0)
        return fail(err, ERROR_CONFLICT, "All of this sweep's trials have succeeded.");
    if (job_state_is_final(source->state))
        return true;
    if (how.resume)
        return fail(err, ERROR_CONFLICT,
                    "This job still uses its checkpoint folder; resume it once it has ended.");
    return !how.only_failed ||
           fail(err, ERROR_CONFLICT, "This sweep has not ended; wait for it, or cancel it first.");
}

/* In place. Says whether the text had any. */
static bool replace_ids_in_text(char *text, const json_t *new_ids) {
    size_t size = strlen(text);
    bool found = false;
    for (size_t start = 0; start + ID_SIZE <= size; start++) {
        if (text[start + 8] != '-') /* As in every id. */
            continue;
        struct uuid_text old = {0};
        memcpy(old.text, text + start, ID_SIZE);
        if (json_get_text(new_ids, old.text)) {
            memcpy(text + start, json_get_text(new_ids, old.text), ID_SIZE);
            found = true;
        }
    }
    return found;
}

/* Replaces the value of `key` by one in which each old id is the new one, if it has any. */
static bool replace_ids(json_t *object, const char *key, const json_t *new_ids) {
    const json_t *value = json_object_get(object, key);
    OWNED(drop_memory) char *text = value ? json_to_text(value) : NULL;
    if (!text || !replace_ids_in_text(text, new_ids))
        return false;
    json_object_set_new(object, key, json_loads(text, JSON_DECODE_ANY, NULL));
    return true;
}

/* Its command, variables and parameters too, since it finds its inputs under those jobs' ids. A new
 * job has no checkpoint yet, so `resume_from` can name it only if it is waited for. */
static void point_at_new_jobs(struct rerun_job *job, const json_t *new_ids) {
    static const char *const keys[] = {"after", "mounts", "entrypoint"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        replace_ids(job->request, keys[i], new_ids);
    replace_ids(json_object_get(job->request, "runtime_env"), "env_vars", new_ids);
    job->link.new_params = replace_ids(job->request, "sweep", new_ids);
    if (job->params)
        replace_ids_in_text(job->params, new_ids);
    if (spec_awaits_lender(&job->spec))
        replace_ids(job->request, "resume_from", new_ids);
}

/* It has the secrets only if the source's rerun has, whose outputs it will read and may run. */
static bool add_follower(struct service *service, const struct caller *caller, const char *id,
                         struct reruns *reruns, struct error *err) {
    struct rerun_job *job = APPEND(reruns->items, reruns->count);
    const struct rerun_job *first = reruns->items;
    if (!job_find(service, caller, id, ACCESS_MANAGE, &job->source, err))
        return false;
    if (!text_equal(job->source.owner, first->source.owner))
        return fail(
            err, ERROR_CONFLICT,
            "It is %s's, and one request makes the jobs of one owner. Leave out downstream.",
            job->source.owner);
    struct rerun_order order = {.without_secrets = first->lost_secrets};
    if (!rerun_job_prepare(service, caller, order, job, err))
        return false;
    point_at_new_jobs(job, reruns->new_ids);
    json_object_set_new(reruns->new_ids, id, json_string(job->id.text));
    return true;
}

/* Its id is chosen here, since a follower's spec must name it. */
static bool add_followed_trial(const struct downstream_job *trial, struct reruns *reruns,
                               struct error *err) {
    const struct rerun_link *sweep = &reruns->items[reruns->count - 1].link;
    if (!sweep->same_trials)
        return fail_field(err, "sweep",
                          "sweep changes which trials there are, and a job follows trial %" PRId64
                          ". Leave out downstream.",
                          trial->index);
    OWNED(drop_memory) char *index = xasprintf("%" PRId64, trial->index);
    OWNED(drop_json) json_t *id = json_string(uuid_text_random().text);
    json_object_set(sweep->trial_ids, index, id);
    json_object_set(reruns->new_ids, trial->id, id);
    return true;
}

static json_t *describe_skipped(const struct downstream_job *job) {
    return json_pack("{ss ss? ss ss*}", "id", job->id, "name", job->name, "reason", job->skipped,
                     "replaced_by", job->stand_in);
}

static bool add_followers(struct service *service, const struct caller *caller,
                          struct reruns *reruns, json_t *skipped, struct error *err) {
    const struct rerun_job *first = reruns->items;
    OWNED(records_clear) struct downstream_jobs found = {0};
    if (!store_downstream_of(service->requests, caller_viewer(caller), first->source.key,
                             first->link.only_failed, MAX_BATCH, &found, err))
        return false;
    reruns->new_ids = json_pack("{ss}", first->source.id, first->id.text);
    for (size_t i = 1; i < found.count; i++) {
        const struct downstream_job *job = &found.items[i];
        if (job->skipped) {
            json_array_append_new(skipped, describe_skipped(job));
        } else if (job->is_followed_trial) {
            if (!add_followed_trial(job, reruns, err))
                return false;
        } else if (!add_follower(service, caller, job->id, reruns, err)) {
            return fail_in_follower(job->id, err);
        }
    }
    return true;
}

static bool check_change(struct rerun how, struct error *err) {
    struct section change;
    return !how.change ||
           (section_of_request(how.change, "A change", &change, err) &&
            (!how.working_dir || submit_name_working_dir(how.change, how.working_dir, err)));
}

bool submit_rerun(struct service *service, const struct caller *caller,
                  const struct job_record *source, struct rerun how, struct submitted *out,
                  struct error *err) {
    if (!check_rerun(source, how, err) || !check_change(how, err))
        return false;
    OWNED(reruns_clear) struct reruns reruns = {0};
    struct rerun_job *first = APPEND(reruns.items, reruns.count);
    first->source = *source;
    first->source.storage = NULL;
    struct rerun_order order = {how.change, how.resume, how.only_failed, false};
    bool prepared = rerun_job_prepare(service, caller, order, first, err) &&
                    (!how.downstream || add_followers(service, caller, &reruns, how.skipped, err));
    if (!reruns.items->original)
        return false;
    struct submission submission = {caller,
                                    json_object_size(how.change) ? how.change
                                                                 : reruns.items->original,
                                    .dry_run = how.dry_run,
                                    .working_dir = how.working_dir,
                                    .idempotency_key = how.idempotency_key,
                                    .source = source,
                                    .checkpoint = how.resume ? reruns.items->checkpoint : NULL,
                                    .only_failed = how.only_failed,
                                    .downstream = how.downstream,
                                    .reruns = reruns.items,
                                    .rerun_count = reruns.count};
    return prepared ? submit_jobs(service, &submission, out, err)
                    : submit_answer_again(service, &submission, out, err);
}
