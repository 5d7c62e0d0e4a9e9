#include "service/schedules/schedules.h"

#include "base/text.h"
#include "job/fields.h"
#include "service/schedules/scheduled_jobs.h"
#include "service/schedules/ticks.h"

#define MAX_CRON_SIZE 500
#define MAX_WORD_SIZE 100

bool schedules_name(const struct caller *caller, const char *owner, const char *name,
                    struct schedule_name *out, struct error *err) {
    *out = (struct schedule_name){owner ? owner : caller->owner, name, caller_viewer(caller).owner};
    if (!name_is_valid(out->owner))
        return fail_field(err, "owner", "owner has up to 64 letters, digits and ._@-.");
    return name_is_valid(name) ||
           fail_field(err, "name",
                      "A schedule's name has up to 64 letters, digits and ._@-, the first a letter "
                      "or digit.");
}

static bool read_settings(struct section request, struct new_schedule *out, struct error *err) {
    static const char *const keys[] = {"cron", "time_zone", "jobs", "overlap", "paused", NULL};
    bool paused = false;
    if (!fields_known(request, keys, NULL, err) ||
        !field_text(request, "cron", MAX_CRON_SIZE, &out->cron, err) ||
        !field_text(request, "time_zone", MAX_WORD_SIZE, &out->time_zone, err) ||
        !field_text(request, "overlap", MAX_WORD_SIZE, &out->overlap, err) ||
        !field_bool(request, "paused", &paused, err))
        return false;
    out->paused =
        (struct optional_integer){.present = field_get(request, "paused"), .value = paused};
    if (!out->cron)
        return fail_member(err, request, "cron", "is needed, such as \"0 2 * * *\".");
    return text_equal(out->overlap, "skip") || text_equal(out->overlap, "allow") ||
           fail_member(err, request, "overlap", "must be \"skip\" or \"allow\".");
}

static void list_packages(const struct job_spec *spec, size_t index, json_t *out) {
    OWNED(strings_clear) struct strings ids = {0}, fields = {0};
    job_spec_packages(spec, &ids, &fields);
    for (size_t i = 0; i < ids.count; i++) {
        OWNED(drop_memory) char *field = submission_field(true, index, fields.items[i]);
        json_array_append_new(
            out, json_pack("{si ss ss}", "item", 1, "id", ids.items[i], "field", field));
    }
}

static void list_warning(const struct submitted *foreseen, size_t index, json_t *out) {
    struct warning warning = foreseen->drafts[index].waiting.warning;
    if (!warning.code)
        return;
    OWNED(drop_memory) char *placed = xasprintf("jobs[%zu]: %s", index, warning.message);
    if (foreseen->count > 1)
        warning.message = placed;
    json_array_append_new(out, warning_to_json(&warning));
}

/* By a dry run, which also finds the code that they need, and the warnings that they would get. */
static bool check_jobs(struct service *service, const struct caller *caller, json_t *batch,
                       json_t *packages, json_t *warnings, struct error *err) {
    struct submission submission = {caller, batch, .is_batch = true, .dry_run = true};
    OWNED(submitted_clear) struct submitted foreseen = {0};
    if (!submit_jobs(service, &submission, &foreseen, err))
        return false;
    for (size_t i = 0; i < foreseen.count; i++) {
        list_packages(&foreseen.drafts[i].new.spec, i, packages);
        list_warning(&foreseen, i, warnings);
    }
    return true;
}

static bool store(struct service *service, const struct caller *caller, struct schedule_name name,
                  struct new_schedule schedule, bool *is_new, json_t **out, struct error *err) {
    OWNED(drop_json) json_t *jobs = json_deep_copy(schedule.jobs);
    OWNED(buffer_clear) struct buffer sealed = {0};
    scheduled_jobs_seal(service, name, jobs, &sealed);
    schedule.jobs = jobs;
    schedule.secrets = (struct bytes){sealed.data, sealed.size};
    schedule.max_package = service->options.max_package;
    schedule.max_unpacked = service->options.max_unpacked;
    OWNED(drop_result) struct result *result = NULL;
    struct changed_schedule changed;
    if (!store_put_schedule(service->requests, &schedule, caller_actor(caller), &changed, &result,
                            err))
        return false;
    *is_new = changed.is_new;
    *out = json_loads(changed.json, 0, NULL);
    return true;
}

bool schedules_put(struct service *service, const struct caller *caller, struct schedule_name name,
                   const json_t *request, bool *is_new, json_t **out, struct error *err) {
    OWNED(drop_json) json_t *batch = NULL, *packages = json_array(), *warnings = json_array();
    OWNED(drop_memory) char *zone = NULL;
    struct new_schedule schedule = {name.name, .time_zone = "UTC", .overlap = "skip",
                                    .packages = packages};
    struct section given;
    if (!section_of_request(request, "A schedule", &given, err) ||
        !read_settings(given, &schedule, err) ||
        !store_find_time_zone(service->requests, schedule.time_zone, &zone, err))
        return false;
    schedule.time_zone = zone;
    schedule.jobs = field_get(given, "jobs");
    if (!ticks_find_next(service, schedule.cron, zone, service_now(service), &schedule.next, err) ||
        !scheduled_jobs_batch(name.name, schedule.jobs, NULL, &batch, err) ||
        !check_jobs(service, caller, batch, packages, warnings, err) ||
        !store(service, caller, name, schedule, is_new, out, err))
        return false;
    if (json_array_size(warnings) > 0)
        json_object_set(*out, "warnings", warnings);
    return true;
}

bool schedules_resume(struct service *service, const struct caller *caller,
                      struct schedule_name name, char **out, struct error *err) {
    OWNED(stored_schedule_clear) struct stored_schedule schedule = {0};
    int64_t next;
    return store_read_schedule(service->requests, name, &schedule, err) &&
           ticks_find_next(service, schedule.cron, schedule.time_zone, schedule.now, &next, err) &&
           store_resume_schedule(service->requests, &schedule, next, caller_actor(caller), out,
                                 err);
}
