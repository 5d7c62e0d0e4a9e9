#include "service/submit/submit.h"
#include "service/submit/mounts.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "job/batch_names.h"
#include "job/fields.h"
#include "service/auth/keys.h"
#include "service/files/trees.h"
#include "service/notify/topics.h"

void submitted_clear(struct submitted *submitted) {
    for (size_t i = 0; i < submitted->count; i++)
        draft_clear(&submitted->drafts[i]);
    free(submitted->drafts);
    *submitted = (struct submitted){0};
}

static void make_drafts(struct submitted *submitted, size_t count) {
    submitted_clear(submitted);
    submitted->drafts = xcalloc(count, sizeof *submitted->drafts);
    submitted->count = count;
}

bool submit_name_working_dir(json_t *request, const struct upload *upload, struct error *err) {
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
    if (submission->source) {
        *out = json_array();
        for (size_t i = 0; i < submission->rerun_count; i++)
            json_array_append(*out, submission->reruns[i].request);
        return true;
    }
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

static bool blame_item(const struct submission *submission, size_t index, struct error *err) {
    OWNED(drop_memory) char *field = submission_field(submission->is_batch, index, err->field);
    text_copy(err->field, sizeof err->field, field);
    if (submission->source && index > 0)
        return fail_in_follower(submission->reruns[index].source.id, err);
    return submission->is_batch && fail_prefix(err, "jobs[%zu]: ", index);
}

/* A follower is a plain rerun of its own source. What it comes after is not stored in a dry run. */
static struct submission for_item(const struct submission *whole, size_t index) {
    if (!whole->source || index == 0)
        return *whole;
    return (struct submission){whole->caller, .source = &whole->reruns[index].source,
                               .reruns = &whole->reruns[index], .rerun_count = 1};
}

static bool prepare_drafts(struct service *service, const struct submission *submission,
                           const json_t *specs, struct submitted *out, struct error *err) {
    make_drafts(out, json_array_size(specs));
    int64_t trials = 0;
    OWNED(last_manifest_clear) struct last_manifest last_manifest = {0};
    OWNED(drop_json) json_t *names = json_object();
    for (size_t i = 0; i < out->count; i++) {
        struct submission item = for_item(submission, i);
        item.last_manifest = &last_manifest;
        item.earlier_names = names;
        OWNED(drop_json) json_t *request = NULL;
        if (!batch_names_resolve(names, json_array_get(specs, i), &request, err) ||
            !draft_prepare(service, &item, request, &out->drafts[i], err))
            return blame_item(submission, i, err);
        if (submission->is_batch)
            batch_names_add(names, out->drafts[i].new.spec.name, out->drafts[i].id.text);
        trials += job_spec_trial_count(&out->drafts[i].new.spec);
        if (trials > MAX_TRIALS)
            return fail_field(err, "jobs", "A batch's sweeps may have %d trials in all.",
                              MAX_TRIALS);
    }
    return true;
}

static bool has_package(struct service *service, struct viewer owner, const char *id,
                        struct error *err) {
    return tree_id_is_valid(id) ? trees_find(service, owner, id, &(struct stored_tree){0}, err)
                                : packages_find(service, owner, id, &(struct stored_file){0}, err);
}

/* A rerun may also have its source's, whoever sent those, and those of whoever changes it. */
static bool find_package(struct service *service, const struct submission *submission, size_t index,
                         const char *id, struct error *err) {
    struct viewer owner = {.owner = submission_owner(submission)};
    struct viewer sender = {.owner = submission->caller->owner};
    return has_package(service, owner, id, err) ||
           (submission->source && (strstr(submission->reruns[index].source.spec, id) ||
                                   has_package(service, sender, id, err)));
}

/* Before a working dir is stored, and for a dry run: the packages that a spec names. */
static bool check_packages(struct service *service, const struct submission *submission,
                           size_t index, const struct job_spec *spec, struct error *err) {
    const struct upload *upload = submission->working_dir;
    OWNED(strings_clear) struct strings ids = {0}, fields = {0};
    job_spec_packages(spec, &ids, &fields);
    for (size_t i = 0; i < ids.count; i++) {
        if (upload && text_equal(ids.items[i], upload_id(upload).text)
                ? packages_check(service, upload, err)
                : find_package(service, submission, index, ids.items[i], err))
            continue;
        OWNED(drop_memory)
        char *field = submission_field(submission->is_batch, index, fields.items[i]);
        text_copy(err->field, sizeof err->field, field);
        return false;
    }
    return true;
}

/* The scheduler is handed them, and need not read them. */
static bool insert_plain(struct service *service, struct new_job *const *jobs, size_t count,
                         struct stored_jobs *stored, struct error *err) {
    if (!store_insert_jobs(service->requests, jobs, count, stored, err))
        return false;
    OWNED(drop_memory) struct arrival *arrivals = xcalloc(count, sizeof *arrivals);
    OWNED(buffer_clear) struct buffer topics = {0};
    for (size_t i = 0; i < count; i++) {
        arrivals[i] = (struct arrival){
            jobs[i]->job.shape, {.job = stored->items[i].key, .cache_key = jobs[i]->cache_key}};
        text_copy(arrivals[i].head.id, sizeof arrivals[i].head.id, jobs[i]->job.id);
        topics_add(&topics, (struct topic){TOPIC_JOB, stored->items[i].key});
    }
    inbox_note_arrivals(service->inbox, arrivals, count);
    service_announce_known(service, topics.data);
    return true;
}

bool submit_prepare_plain(struct service *service, const struct caller *caller, json_t *request,
                          struct draft *out) {
    struct submission submission = {caller, request, .must_not_block = true};
    struct error ignored;
    return !caller->job && service_check_storage(service, 0, &ignored) &&
           draft_prepare(service, &submission, request, out, &ignored) &&
           new_job_is_plain(&out->new);
}

bool submit_plain(struct service *service, struct draft *const *drafts, size_t count,
                  struct error *err) {
    OWNED(drop_memory) struct new_job **jobs = xcalloc(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        jobs[i] = &drafts[i]->new;
    OWNED(records_clear) struct stored_jobs stored = {0};
    if (!insert_plain(service, jobs, count, &stored, err))
        return false;
    for (size_t i = 0; i < count; i++)
        draft_note_stored(drafts[i], &stored.items[i]);
    return true;
}

static bool repeat_answer(struct service *service, const struct caller *caller,
                          const struct stored_jobs *earlier, struct submitted *out,
                          struct error *err) {
    make_drafts(out, earlier->count);
    out->repeated = true;
    for (size_t i = 0; i < earlier->count; i++)
        if (!job_find(service, caller, earlier->items[i].earlier, ACCESS_READ,
                      &out->drafts[i].new.job, err))
            return false;
    return true;
}

static bool store_drafts(struct service *service, const struct submission_checks *checks,
                         const struct submitted *submitted, struct stored_jobs *out,
                         struct error *err) {
    OWNED(drop_memory) struct new_job **jobs = xcalloc(submitted->count, sizeof *jobs);
    bool plain = !checks->viewer.job && !checks->idempotency_key && !checks->alias &&
                 !checks->source && !checks->tick;
    for (size_t i = 0; i < submitted->count; i++) {
        jobs[i] = &submitted->drafts[i].new;
        plain &= new_job_is_plain(jobs[i]);
    }
    return plain ? insert_plain(service, jobs, submitted->count, out, err)
                 : store_submit_jobs(service->requests, checks, jobs, submitted->count, out, err);
}

/* Of a sweep or a dependent, the database knows more than the draft does. */
static bool complete_drafts(struct service *service, const struct caller *caller,
                            const struct stored_jobs *stored, struct submitted *out,
                            struct error *err) {
    bool settled = false;
    for (size_t i = 0; i < stored->count; i++) {
        struct draft *draft = &out->drafts[i];
        draft_note_stored(draft, &stored->items[i]);
        if (job_spec_has_dependencies(&draft->new.spec) && !settled) {
            service_await_follow_ups(service, stored->items[0].key);
            settled = true;
        }
        if (!draft->new.spec.sweep && !job_spec_has_dependencies(&draft->new.spec))
            continue;
        waiting_clear(&draft->waiting);
        if (!job_find(service, caller, draft->id.text, ACCESS_READ, &draft->new.job, err))
            return false;
    }
    return true;
}

static bool make_jobs(struct service *service, const struct submission *submission,
                      const struct submission_checks *checks, struct submitted *out,
                      struct error *err) {
    const struct upload *upload = submission->working_dir;
    OWNED(drop_json) json_t *specs = NULL;
    if (!auth_check_may_start(submission->caller, err) || !list_specs(submission, &specs, err) ||
        !service_check_storage(service, 0, err))
        return false;
    /* A child is told of its parent's room, and a dry run is asked for nothing but the answer. */
    if (submission->caller->job || submission->dry_run)
        inbox_sync(service->inbox, false);
    if (!prepare_drafts(service, submission, specs, out, err))
        return false;
    for (size_t i = 0; (upload || submission->dry_run) && i < out->count; i++)
        if (!check_packages(service, submission, i, &out->drafts[i].new.spec, err))
            return false;
    if (submission->dry_run)
        return true;
    OWNED(records_clear) struct stored_jobs stored = {0};
    if ((upload && !packages_store(service, submission_owner(submission), upload, err)) ||
        !store_drafts(service, checks, out, &stored, err))
        return false;
    return (stored.items->earlier ? repeat_answer : complete_drafts)(service, submission->caller,
                                                                     &stored, out, err);
}

/* A client adds `source` by itself, and the same code may be of another commit by now. */
static json_t *without_source(json_t *spec) {
    json_t *copy = json_copy(spec);
    json_object_del(copy, "source");
    return copy;
}

static json_t *batch_without_sources(json_t *batch) {
    json_t *copy = json_copy(batch), *jobs = json_copy(json_object_get(batch, "jobs"));
    for (size_t i = 0; i < json_array_size(jobs); i++)
        json_array_set_new(jobs, i, without_source(json_array_get(jobs, i)));
    json_object_set_new(copy, "jobs", jobs);
    return copy;
}

/* Signed, since a bare hash of the request would let its secrets be guessed. It is stored. */
static struct digest hash_request(const struct service *service,
                                  const struct submission *submission) {
    OWNED(drop_json)
    json_t *asked = submission->is_batch ? batch_without_sources(submission->request)
                                         : without_source(submission->request);
    OWNED(drop_memory)
    char *request = json_dumps(asked, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    OWNED(drop_memory)
    char *whole = xasprintf("%s %" PRId64 " %s %" PRId64 " %d", request, submission->caller->job,
                            submission->checkpoint ? submission->checkpoint : "",
                            submission->source ? submission->source->key : 0,
                            submission->only_failed | submission->downstream << 1);
    return keys_sign(service->keys, "request", whole);
}

bool submit_answer_again(struct service *service, const struct submission *submission,
                         struct submitted *out, struct error *err) {
    if (!submission->idempotency_key || submission->dry_run || err->kind == ERROR_UNAVAILABLE)
        return false;
    struct digest hash = hash_request(service, submission);
    struct submission_checks checks = {.idempotency_key = submission->idempotency_key,
                                       .request_hash = hash.hex};
    OWNED(records_clear) struct stored_jobs earlier = {0};
    return store_earlier_jobs(service->requests, submission_owner(submission), &checks, &earlier,
                              err) &&
           earlier.count > 0 && repeat_answer(service, submission->caller, &earlier, out, err);
}

bool submit_jobs(struct service *service, const struct submission *submission,
                 struct submitted *out, struct error *err) {
    if (submission->working_dir && !submission->source && json_is_object(submission->request) &&
        !submit_name_working_dir(submission->request, submission->working_dir, err))
        return false;
    const char *key = submission->dry_run ? NULL : submission->idempotency_key;
    struct digest hash = key ? hash_request(service, submission) : (struct digest){0};
    struct submission_checks checks = {
        .viewer = caller_viewer(submission->caller),
        .parent_attempt = submission->caller->attempt,
        .max_package = service->options.max_package,
        .max_unpacked = service->options.max_unpacked,
        .is_batch = submission->is_batch,
        .idempotency_key = key,
        .request_hash = hash.hex,
        .alias = submission->alias,
        .tick = submission->tick,
        .source = submission->source ? submission->source->key : 0,
        .sender = submission->caller->owner,
    };
    return make_jobs(service, submission, &checks, out, err) ||
           submit_answer_again(service, submission, out, err);
}
