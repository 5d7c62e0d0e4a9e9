#include "service/schedules/ticks.h"

#include "base/text.h"
#include "service/schedules/scheduled_jobs.h"

struct zone {
    struct store *store;
    const char *name;
};

static bool read_offsets(const void *context, int64_t moment, struct zone_offsets *out,
                         struct error *err) {
    const struct zone *zone = context;
    return store_zone_offsets(zone->store, zone->name, moment, out, err);
}

bool ticks_find_next(struct service *service, const char *line, const char *zone, int64_t after,
                     int64_t *out, struct error *err) {
    struct cron cron;
    struct error cause;
    if (!cron_parse(line, &cron, &cause))
        return fail_field(err, "cron", "cron \"%s\": %s", line, cause.message);
    struct zone_reader reader = {read_offsets, &(struct zone){service->requests, zone}};
    return cron_next(&cron, reader, after, out, err);
}

void tick_jobs_clear(struct tick_jobs *jobs) {
    submitted_clear(&jobs->submitted);
}

/* As if the token that set it had sent the batch. */
static bool submit(struct service *service, const struct stored_schedule *schedule,
                   const struct tick *tick, const char *idempotency_key, struct tick_jobs *out,
                   struct error *err) {
    struct caller *sender = &out->sender;
    *sender = (struct caller){.role = text_equal(schedule->role, "admin") ? ROLE_ADMIN : ROLE_USER,
                              .token = schedule->token};
    text_copy(sender->owner, sizeof sender->owner, schedule->owner);
    text_copy(sender->account, sizeof sender->account, schedule->account ? schedule->account : "");
    OWNED(drop_json) json_t *batch = NULL;
    if (!scheduled_jobs_unseal(service, schedule, idempotency_key, &batch, err))
        return false;
    struct submission submission = {sender, batch, .is_batch = true,
                                    .idempotency_key = idempotency_key, .tick = tick};
    return submit_jobs(service, &submission, &out->submitted, err);
}

static bool pass(struct service *service, const struct tick *tick, const char *state,
                 const char *message, struct error *err) {
    return store_pass_tick(service->requests, tick, state, message, err) ||
           text_equal(err->code, SCHEDULE_CHANGED);
}

bool ticks_fire(struct service *service, const struct stored_schedule *schedule,
                struct error *err) {
    struct tick tick = {schedule->key, schedule->revision, .due = schedule->next_at};
    /* From now, so that all the ticks of an outage are this one. */
    if (!ticks_find_next(service, schedule->cron, schedule->time_zone, schedule->now, &tick.next,
                         err))
        return false;
    if (schedule->is_served)
        return pass(service, &tick, NULL, NULL, err);
    OWNED(tick_jobs_clear) struct tick_jobs jobs = {0};
    if (submit(service, schedule, &tick, NULL, &jobs, err) ||
        text_equal(err->code, SCHEDULE_CHANGED))
        return true;
    if (err->kind == ERROR_UNAVAILABLE)
        return false;
    OWNED(drop_memory) char *why = text_printable(err->message, false);
    return pass(service, &tick, text_equal(err->code, SCHEDULE_OVERLAPS) ? "skipped" : "refused",
                why, err);
}

bool ticks_run(struct service *service, const struct caller *caller, struct schedule_name name,
               const char *idempotency_key, struct tick_jobs *out, struct error *err) {
    OWNED(stored_schedule_clear) struct stored_schedule schedule = {0};
    if (!store_read_schedule(service->requests, name, &schedule, err))
        return false;
    struct tick tick = {schedule.key, schedule.revision, .caller = caller_actor(caller)};
    return submit(service, &schedule, &tick, idempotency_key, out, err);
}
