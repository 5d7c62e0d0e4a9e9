#include "api/ray/details.h"

#include <inttypes.h>
#include <string.h>

#include "api/job_json.h"
#include "base/process.h"
#include "base/text.h"

static const char *status_of(const struct job_record *job) {
    switch (job->state) {
    case JOB_SUCCEEDED:
        return "SUCCEEDED";
    case JOB_FAILED:
        return "FAILED";
    case JOB_CANCELLED:
        return "STOPPED";
    case JOB_RUNNING:
        return "RUNNING";
    case JOB_STOPPING:
        return job->started_at ? "RUNNING" : "PENDING";
    default:
        return "PENDING";
    }
}

static const char *error_type_of(const char *kind) {
    static const char *const types[][2] = {
        {"setup", "RUNTIME_ENV_SETUP_FAILURE"},
        {"launch", "JOB_ENTRYPOINT_COMMAND_START_ERROR"},
        {"queue_timeout", "JOB_SUPERVISOR_ACTOR_START_TIMEOUT"},
        {"dependency", "JOB_SUPERVISOR_ACTOR_START_FAILURE"},
        {"deadlock", "JOB_SUPERVISOR_ACTOR_UNSCHEDULABLE"},
        {"node_lost", "JOB_SUPERVISOR_ACTOR_DIED"},
        {"network", "JOB_SUPERVISOR_ACTOR_DIED"},
        {"storage", "JOB_SUPERVISOR_ACTOR_UNKNOWN_FAILURE"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_equal(kind, types[i][0]))
            return types[i][1];
    return kind ? "JOB_ENTRYPOINT_COMMAND_ERROR" : NULL;
}

static json_t *exit_code_of(const struct job_record *job) {
    if (job->state != JOB_SUCCEEDED && job->state != JOB_FAILED)
        return json_null();
    if (job->signal)
        return json_integer(-signal_number(job->signal));
    return job->has_exit_code ? json_integer(job->exit_code) : json_null();
}

void ray_add_explained(struct buffer *out, const json_t *trouble) {
    const char *hint = json_get_text(trouble, "hint");
    buffer_printf(out, "%s%s%s", json_get_text(trouble, "message"), hint ? " " : "",
                  hint ? hint : "");
}

/* The opening words are those that callers of Ray look for. */
static void describe_failure(const struct job_record *job, const json_t *failure,
                             struct buffer *out) {
    const char *kind = json_get_text(failure, "kind"), *tail = json_get_text(failure, "log_tail");
    if (text_equal(kind, "exit"))
        buffer_printf(out, "Job entrypoint command failed with exit code %" PRId64 ". ",
                      job->exit_code);
    if (text_equal(kind, "setup")) {
        buffer_add_text(out, "runtime_env setup failed: Failed to set up runtime environment. ");
        if (strstr(json_get_text(failure, "message"), "setup_timeout"))
            buffer_add_text(out, "Timeout: see config.setup_timeout_seconds. ");
    }
    ray_add_explained(out, failure);
    if (tail && *tail)
        buffer_printf(out, "\n%s", tail);
}

static json_t *message_of(const struct shown_job *shown, const json_t *failure) {
    static const char *const by_state[] = {
        [JOB_QUEUED] = "Job has not started yet. It is waiting for resources",
        [JOB_PREPARING] = "Job has not started yet. Its runtime environment is being set up.",
        [JOB_RUNNING] = "Job is currently running.",
        [JOB_STOPPING] = "Job is being stopped.",
        [JOB_SUCCEEDED] = "Job finished successfully.",
        [JOB_FAILED] = "",
        [JOB_CANCELLED] = "Job was intentionally stopped.",
    };
    OWNED(buffer_clear) struct buffer text = {0};
    const char *reason = shown->waiting.why.message;
    buffer_add_text(&text, by_state[shown->job->state]);
    if (shown->job->state == JOB_QUEUED)
        buffer_printf(&text, ": %s", reason ? reason : "for its turn.");
    if (json_is_object(failure))
        describe_failure(shown->job, failure, &text);
    /* A queued job's warning repeats its reason. */
    for (size_t i = 0; !reason && i < json_array_size(shown->warnings); i++) {
        buffer_add_text(&text, " Warning: ");
        ray_add_explained(&text, json_array_get(shown->warnings, i));
    }
    return json_text(buffer_text(&text));
}

/* What Ray would have been sent, for a job that came another way. */
static json_t *describe_spec(const struct job_record *job) {
    OWNED(drop_json) json_t *spec = json_loads(job->spec, 0, NULL);
    OWNED(strings_clear) struct strings words = {0};
    OWNED(buffer_clear) struct buffer line = {0};
    json_get_strings(spec, "entrypoint", &words);
    for (size_t i = 0; i < words.count; i++) {
        buffer_add_text(&line, i ? " " : "");
        text_add_shell_word(&line, words.items[i]);
    }
    return json_pack("{ss sO s{}}", "entrypoint",
                     words.count ? line.data : json_get_text(spec, "entrypoint"), "metadata",
                     json_object_get(spec, "metadata"), "runtime_env");
}

json_t *ray_details(const struct request *request, const struct job_record *job,
                    const struct rows *aliases, int row) {
    bool has_alias = rows_count(aliases) > 0;
    OWNED(shown_job_clear)
    struct shown_job shown = job_show(request->service, caller_scope(&request->caller), job, NULL);
    OWNED(drop_json)
    json_t *failure = job->state == JOB_FAILED ? json_loads(job->failure, 0, NULL) : NULL;
    json_t *details = json_pack(
        "{ss ss ss ss so ss? so sI so sn sn sn sn}", "type", "SUBMISSION", "submission_id",
        has_alias ? rows_text(aliases, row, "alias") : job->id, "jobsubmit_id", job->id, "status",
        status_of(job), "message", message_of(&shown, failure), "error_type",
        error_type_of(json_get_text(failure, "kind")), "driver_exit_code", exit_code_of(job),
        "start_time", (json_int_t)job->submitted_at, "end_time",
        job->finished_at ? json_integer(job->finished_at) : json_null(), "job_id", "driver_info",
        "driver_node_id", "driver_agent_http_address");
    json_object_update_new(details, has_alias
                                        ? json_loads(rows_text(aliases, row, "document"), 0, NULL)
                                        : describe_spec(job));
    return details;
}
