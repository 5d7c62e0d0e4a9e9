/* Submitting, showing and managing one job. */
#include <string.h>

#include "api/job_json.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/text.h"
#include "job/fields.h"
#include "service/board.h"
#include "service/listing.h"
#include "service/manage.h"
#include "service/submit.h"

#define MAX_IDEMPOTENCY_KEY 255
/* A wait's reason changes with the load, of which the job's own topic says nothing. */
#define REASON_RECHECK 500

static bool find(struct request *request, enum access access, struct job_record *job,
                 struct error *err) {
    return job_find(request->service, &request->caller, request->subject, access, job, err);
}

static bool respond_shown(struct response *response, int status, const struct shown_job *shown) {
    job_write(shown, &response->body);
    response_header(response, "ETag", "%s", job_etag(shown).text);
    return respond_body(response, status);
}

static bool read_idempotency_key(const struct request *request, const char **out,
                                 struct error *err) {
    *out = request_header(request, "Idempotency-Key");
    return !*out ||
           (text_is_utf8(*out, strlen(*out)) && text_is_label(*out, MAX_IDEMPOTENCY_KEY)) ||
           fail_field(err, "Idempotency-Key", "An Idempotency-Key is text of 1 to %d bytes.",
                      MAX_IDEMPOTENCY_KEY);
}

static bool respond_submitted(struct request *request, struct response *response,
                              struct submitted *submitted, bool dry_run) {
    OWNED(shown_job_clear)
    struct shown_job shown =
        job_show(request, &submitted->job, submitted->repeated ? NULL : &submitted->waiting);
    if (!dry_run)
        response_header(response, "Location", "/jobs/%s", submitted->job.id);
    return respond_shown(response, dry_run || submitted->repeated ? 200 : 201, &shown);
}

bool post_job(struct request *request, struct response *response, struct error *err) {
    struct submission submission = {.working_dir =
                                        request->body.has_upload ? &request->body.upload : NULL};
    OWNED(submitted_clear) struct submitted submitted = {0};
    return request_flag(request, "dry_run", &submission.dry_run, err) &&
           read_idempotency_key(request, &submission.idempotency_key, err) &&
           request_json(request, &submission.request, err) &&
           submit_job(request->service, &request->caller, &submission, &submitted, err) &&
           respond_submitted(request, response, &submitted, submission.dry_run);
}

bool post_rerun(struct request *request, struct response *response, struct error *err) {
    bool resume = false;
    const char *key;
    OWNED(job_record_clear) struct job_record source = {0};
    OWNED(submitted_clear) struct submitted submitted = {0};
    return request_flag(request, "resume", &resume, err) &&
           read_idempotency_key(request, &key, err) && find(request, ACCESS_MANAGE, &source, err) &&
           submit_rerun(request->service, &request->caller, &source, resume, key, &submitted,
                        err) &&
           respond_submitted(request, response, &submitted, false);
}

bool get_job(struct request *request, struct response *response, struct error *err) {
    int64_t wait = 0;
    OWNED(job_record_clear) struct job_record job = {0};
    if (!request_duration(request, "wait", &wait, err) || !find(request, ACCESS_READ, &job, err))
        return false;
    bool done = job_state_is_final(job.state);
    if (!done && !job_note_waits(request->service, &request->caller, &job.key, 1, err))
        return false;

    int64_t now = clock_monotonic(), until = request->arrived_at + wait;
    bool may_wait = !done && now < until && !request->must_answer;
    struct topic topic = {TOPIC_JOB, job.key};
    const char *known = request_header(request, "If-None-Match");
    if (may_wait && !known)
        return respond_later(response, topic, until);

    OWNED(shown_job_clear) struct shown_job shown = job_show(request, &job, NULL);
    struct short_text etag = job_etag(&shown);
    if (!known || !strstr(known, etag.text + strlen("W/")))
        return respond_shown(response, 200, &shown);
    if (may_wait)
        return respond_later(response, topic,
                             job.state == JOB_QUEUED ? min_i64(until, now + REASON_RECHECK)
                                                     : until);
    response_header(response, "ETag", "%s", etag.text);
    return respond_empty(response, 304);
}

/* The job as it is after a change, explained by a plan that has the change. */
static bool respond_changed(struct request *request, struct response *response, struct error *err) {
    board_sync(request->service->board, false);
    OWNED(job_record_clear) struct job_record job = {0};
    if (!find(request, ACCESS_READ, &job, err))
        return false;
    OWNED(shown_job_clear) struct shown_job shown = job_show(request, &job, NULL);
    return respond_shown(response, 200, &shown);
}

static bool manage(struct request *request,
                   bool (*action)(struct service *, const struct job_record *, struct error *),
                   struct error *err) {
    OWNED(job_record_clear) struct job_record job = {0};
    return find(request, ACCESS_MANAGE, &job, err) && action(request->service, &job, err);
}

bool post_cancel(struct request *request, struct response *response, struct error *err) {
    return manage(request, job_cancel, err) && respond_changed(request, response, err);
}

bool post_hold(struct request *request, struct response *response, struct error *err) {
    return manage(request, job_hold, err) && respond_changed(request, response, err);
}

bool post_release(struct request *request, struct response *response, struct error *err) {
    return manage(request, job_release, err) && respond_changed(request, response, err);
}

bool delete_job(struct request *request, struct response *response, struct error *err) {
    return manage(request, job_delete, err) && respond_empty(response, 204);
}

bool patch_job(struct request *request, struct response *response, struct error *err) {
    json_t *patch;
    return request_json(request, &patch, err) &&
           job_patch(request->service, &request->caller, request->subject, patch, err) &&
           respond_changed(request, response, err);
}

bool get_why(struct request *request, struct response *response, struct error *err) {
    board_sync(request->service->board, false);
    OWNED(job_record_clear) struct job_record job = {0};
    if (!find(request, ACCESS_READ, &job, err))
        return false;
    OWNED(shown_job_clear) struct shown_job shown = job_show(request, &job, NULL);
    json_t *why = job_summary(&shown);
    if (job.state == JOB_QUEUED)
        json_object_update_missing_new(
            why, waiting_explain_fully(request->service, &job, caller_scope(&request->caller)));
    return respond_json(response, 200, why);
}

bool get_environment(struct request *request, struct response *response, struct error *err) {
    OWNED(job_record_clear) struct job_record job = {0};
    return find(request, ACCESS_READ, &job, err) &&
           list_environment(request->service, &job, &response->body, err) &&
           respond_body(response, 200);
}
