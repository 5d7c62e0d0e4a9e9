#include "service/schedules/scheduled_jobs.h"

#include "base/text.h"
#include "job/fields.h"
#include "job/pipeline_tags.h"
#include "service/auth/keys.h"

static json_t *given(const json_t *object, const char *key) {
    return field_get((struct section){object, ""}, key);
}

static bool check_job(const json_t *job, size_t index, const char *name, struct error *err) {
    OWNED(drop_memory) char *path = xasprintf("jobs[%zu]", index);
    struct section section = {job, path};
    if (given(job, "start_at"))
        return fail_member(err, section, "start_at",
                           "cannot be in a schedule, whose cron line says when its jobs start.");
    const json_t *mark = given(given(job, "metadata"), "schedule");
    if (mark && !text_equal(json_string_value(mark), name))
        return fail_member(err, section, "metadata.schedule",
                           "is the schedule's name, %s; leave it out.", name);
    return !given(job, "secret_names") ||
           fail_member(err, section, "secret_names",
                       "is only in replies. Give `secrets` again, with their values.");
}

/* So that its jobs can be told from others, and found. */
static void mark_job(json_t *job, const char *name, bool is_alone) {
    if (is_alone && !given(job, "name"))
        json_object_set_new(job, "name", json_string(name));
    if (!given(job, "metadata"))
        json_object_set_new(job, "metadata", json_object());
    json_object_set_new(given(job, "metadata"), "schedule", json_string(name));
}

bool scheduled_jobs_batch(const char *name, const json_t *jobs, const char *idempotency_key,
                          json_t **out, struct error *err) {
    OWNED(drop_json) json_t *own = json_deep_copy(jobs);
    for (size_t i = 0; i < json_array_size(own); i++) {
        if (!check_job(json_array_get(own, i), i, name, err))
            return false;
        mark_job(json_array_get(own, i), name, json_array_size(own) == 1);
    }
    OWNED(drop_memory) char *pipeline = pipeline_id_make(idempotency_key);
    if (json_array_size(own) > 1)
        pipeline_tag_specs(own, pipeline, name);
    *out = json_pack("{sO?}", "jobs", own);
    return true;
}

/* No job has such an id, so these secrets open for nothing else. */
static char *sealed_for(const char *owner, const char *name) {
    return xasprintf("schedule:%s/%s", owner, name);
}

static void move_member(json_t *from, const char *key, json_t *to) {
    if (given(from, key))
        json_object_set(to, key, given(from, key));
    json_object_del(from, key);
}

/* Gives {"secrets", "secret"}, the latter being the webhook's. */
static json_t *take_secrets(json_t *job) {
    json_t *taken = json_object(), *names = json_array(), *value;
    const char *name;
    json_object_foreach (given(job, "secrets"), name, value) {
        json_array_append_new(names, json_string(name));
    }
    if (json_array_size(names) > 0)
        move_member(job, "secrets", taken);
    move_member(given(job, "webhook"), "secret", taken);
    if (json_object_size(taken) > 0)
        json_object_set(job, "secret_names", names);
    json_decref(names);
    return taken;
}

void scheduled_jobs_seal(const struct service *service, struct schedule_name name, json_t *jobs,
                         struct buffer *out) {
    OWNED(drop_json) json_t *secrets = json_pack("{s[]}", "jobs");
    bool has_any = false;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *taken = take_secrets(json_array_get(jobs, i));
        has_any |= json_object_size(taken) > 0;
        json_array_append_new(given(secrets, "jobs"), taken);
    }
    OWNED(drop_memory) char *subject = sealed_for(name.owner, name.name);
    if (has_any)
        keys_seal(service->keys, subject, secrets, out);
}

bool scheduled_jobs_unseal(const struct service *service, const struct stored_schedule *schedule,
                           const char *idempotency_key, json_t **out, struct error *err) {
    OWNED(drop_memory) char *subject = sealed_for(schedule->owner, schedule->name);
    OWNED(drop_json) json_t *secrets = NULL;
    if (!keys_unseal(service->keys, subject, schedule->secrets, &secrets, err))
        return fail(err, ERROR_CONFLICT,
                    "This schedule's secrets were sealed with a key that has been lost; set it "
                    "again, with its secrets.");
    OWNED(drop_json) json_t *jobs = json_loads(schedule->jobs, 0, NULL);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i), *taken = json_array_get(given(secrets, "jobs"), i);
        json_object_del(job, "secret_names");
        move_member(taken, "secrets", job);
        move_member(taken, "secret", given(job, "webhook"));
    }
    return scheduled_jobs_batch(schedule->name, jobs, idempotency_key, out, err);
}
