#include "api/job_json.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/mask_urls.h"
#include "base/text.h"

/* A queued job's stored warning may lag behind the plan; it only tells since when this one holds.
 */
static json_t *queued_warnings(const struct warning *warning, const json_t *stored) {
    if (!warning->code)
        return json_array();
    json_t *shown = warning_to_json(warning);
    const char *code = warning_codes[warning->code].name;
    for (size_t i = 0; i < json_array_size(stored) && warning->code != WARNING_LONG_WAIT; i++)
        if (text_equal(json_get_text(json_array_get(stored, i), "code"), code))
            json_object_set(shown, "since", json_object_get(json_array_get(stored, i), "since"));
    return json_pack("[o]", shown);
}

static json_t *interruption_for(const char *reader, const char *stored) {
    json_t *interruption = stored ? json_loads(stored, 0, NULL) : NULL;
    json_t *other = json_object_get(interruption, "made_way_for");
    if (reader && json_is_object(other) && !text_equal(reader, json_get_text(other, "owner")))
        json_object_update_new(other, json_pack("{sn sn sn}", "id", "name", "owner"));
    return interruption;
}

struct shown_job job_show(struct service *service, const char *reader, const struct job_record *job,
                          struct waiting *waiting) {
    struct shown_job shown = {.job = job, .expires_at = job->expires_at};
    shown.interruption = interruption_for(reader, job->interruption);
    if (!job->has_own_expiry && job->finished_at && service->options.keep_jobs)
        shown.expires_at = job->finished_at + service->options.keep_jobs;
    OWNED(drop_json)
    json_t *stored = job->warnings ? json_loads(job->warnings, 0, NULL) : json_array();
    if (job->state != JOB_QUEUED) {
        shown.warnings = TAKE(stored);
        return shown;
    }
    if (waiting) {
        shown.waiting = *waiting;
        *waiting = (struct waiting){0};
    } else {
        waiting_explain(service, job, NULL, reader, &shown.waiting);
    }
    shown.warnings = queued_warnings(&shown.waiting.warning, stored);
    return shown;
}

void shown_job_clear(struct shown_job *shown) {
    waiting_clear(&shown->waiting);
    json_decref(shown->warnings);
    json_decref(shown->interruption);
}

static void add_raw(struct buffer *out, const char *key, const char *json) {
    buffer_add_text(out, ",\"");
    buffer_add_text(out, key);
    buffer_add_text(out, "\":");
    buffer_add_text(out, json ? json : "null");
}

static void add_text(struct buffer *out, const char *key, const char *text) {
    add_raw(out, key, "");
    buffer_add_json_string(out, text);
}

static void add_time(struct buffer *out, const char *key, int64_t time) {
    add_text(out, key, time ? format_time(time).text : NULL);
}

static void add_integer(struct buffer *out, const char *key, bool known, int64_t number) {
    add_raw(out, key, known ? "" : NULL);
    if (known)
        buffer_add_integer(out, number);
}

static void add_texts(struct buffer *out, const char *key, const char *const *texts, size_t count) {
    add_raw(out, key, "[");
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i ? "," : "");
        buffer_add_json_string(out, texts[i]);
    }
    buffer_add_byte(out, ']');
}

static void add_waiting(struct buffer *out, const struct shown_job *shown) {
    const struct explanation *why = &shown->waiting.why;
    add_raw(out, "waiting", why->reason ? "{\"reason\":" : NULL);
    if (!why->reason)
        return;
    buffer_add_json_string(out, wait_reasons[why->reason].name);
    add_text(out, "message", why->message);
    add_time(out, "since", shown->job->since);
    add_integer(out, "position", why->position > 0, why->position);
    add_time(out, "estimated_start", why->estimated_start);
    add_texts(out, "blockers", (const char *const *)why->blockers.items, why->blockers.count);
    buffer_add_byte(out, '}');
}

static void write_summary(const struct shown_job *shown, struct buffer *out) {
    size_t start = out->size;
    buffer_add_text(out, "{\"id\":");
    buffer_add_json_string(out, shown->job->id);
    add_text(out, "name", shown->job->name);
    add_text(out, "state", job_state_names[shown->job->state]);
    add_waiting(out, shown);
    add_raw(out, "warnings", "");
    buffer_add_json(out, shown->warnings);
    add_raw(out, "failure", shown->job->failure);
    if (shown->interruption) {
        add_raw(out, "interruption", "");
        buffer_add_json(out, shown->interruption);
    }
    mask_urls_in_json(out, start);
}

void job_write(const struct shown_job *shown, struct buffer *out) {
    const struct job_record *job = shown->job;
    write_summary(shown, out);
    add_raw(out, "done", job_state_is_final(job->state) ? "true" : "false");
    add_text(out, "owner", job->owner);
    add_text(out, "parent", job->parent);
    add_time(out, "submitted_at", job->submitted_at);
    add_time(out, "started_at", job->started_at);
    add_time(out, "finished_at", job->finished_at);
    if (job->attempt_finished_at && job->attempt_finished_at != job->finished_at)
        add_time(out, "attempt_finished_at", job->attempt_finished_at);
    if (job->cancelled_by)
        add_text(out, "cancelled_by", job->cancelled_by);
    if (job->held)
        add_raw(out, "held", "true");
    if (job->held_until)
        add_time(out, "debug_hold_until", job->held_until);
    add_time(out, "expires_at", shown->expires_at);
    add_integer(out, "attempt", true, job->attempt);
    add_raw(out, "node_names", job->node_names ? job->node_names : "[]");
    add_integer(out, "exit_code", job->exit_code.present, job->exit_code.value);
    add_text(out, "signal", job->signal);
    add_raw(out, "usage", job->usage);
    add_raw(out, "progress", job->progress);
    add_raw(out, "result", job->result);
    /* Those two are the job's own data, which programs read, so they alone are not masked. */
    size_t rest = out->size;
    if (job_is_sweep(job))
        add_raw(out, "counts", job->counts);
    if (job->reused_trials)
        add_integer(out, "reused_trials", true, job->reused_trials);
    if (job->webhook_failure)
        add_raw(out, "webhook_failure", job->webhook_failure);
    if (job->unkept_files)
        add_raw(out, "unkept_files", job->unkept_files);
    if (job->params) {
        add_integer(out, "index", true, job->index);
        add_raw(out, "params", job->params);
    }
    add_raw(out, "secret_names", job->secret_names ? job->secret_names : "[]");
    add_raw(out, "spec", job->spec);
    mask_urls_in_json(out, rest);
    buffer_add_byte(out, '}');
}

json_t *job_summary(const struct shown_job *shown) {
    OWNED(buffer_clear) struct buffer text = {0};
    write_summary(shown, &text);
    buffer_add_byte(&text, '}');
    return json_loadb(text.data, text.size, 0, NULL);
}

struct short_text job_etag(const struct shown_job *shown) {
    OWNED(buffer_clear) struct buffer facts = {0};
    buffer_printf(&facts, "%d %" PRId64 " %d", shown->job->state, shown->job->attempt,
                  shown->waiting.why.reason);
    for (size_t i = 0; i < json_array_size(shown->warnings); i++)
        buffer_printf(&facts, " %s", json_get_text(json_array_get(shown->warnings, i), "code"));
    buffer_add_json_string(&facts, shown->job->progress);
    buffer_add_json_string(&facts, shown->job->counts);
    buffer_add_json_string(&facts, shown->job->webhook_failure);
    struct short_text etag;
    snprintf(etag.text, sizeof etag.text, "W/\"%.16s\"", digest_of(facts.data, facts.size).hex);
    return etag;
}
