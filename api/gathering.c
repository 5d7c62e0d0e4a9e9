#include "api/gathering.h"

#include "api/http/pool.h"
#include "api/routes.h"
#include "service/submit/joint.h"

/* A request that the handler would refuse is left to it, to say why. */
static bool is_plain_submission(struct request *request, json_t **spec) {
    struct error ignored;
    int64_t wait;
    return !request_header(request, "Idempotency-Key") && !request_query(request, "dry_run") &&
           request_duration(request, "wait", &wait, &ignored) &&
           request_json(request, spec, &ignored);
}

static void release_submission(void *ahead) {
    struct joint_submission *joint = ahead;
    submitted_clear(&joint->submitted);
    free(joint);
}

void gather_submissions(struct request **requests, size_t count) {
    struct joint_submission *joint[MOST_GATHERED] = {0};
    size_t joined = 0;
    for (size_t i = 0; i < count; i++) {
        json_t *spec;
        if (!is_plain_submission(requests[i], &spec))
            continue;
        requests[i]->ahead = joint[joined] = xcalloc(1, sizeof **joint);
        requests[i]->release_ahead = release_submission;
        joint[joined]->caller = &requests[i]->caller;
        joint[joined++]->request = spec;
    }
    submit_jointly(requests[0]->service, joint, joined);
    for (size_t i = 0; i < count; i++) {
        const struct joint_submission *own = requests[i]->ahead;
        if (own && own->outcome == JOINT_LEFT_OUT)
            free(TAKE(requests[i]->ahead));
    }
}

bool gathered_submission(struct request *request, struct submitted *out, struct error *err) {
    OWNED(drop_memory) struct joint_submission *joint = TAKE(request->ahead);
    *out = joint->submitted;
    if (joint->outcome == JOINT_FAILED)
        *err = joint->err;
    return joint->outcome == JOINT_MADE;
}

static void release_row(void *ahead) {
    drop_rows(&(struct rows *){ahead});
}

void gather_polls(struct request **requests, size_t count) {
    const char *ids[MOST_GATHERED] = {0};
    struct rows *found[MOST_GATHERED];
    for (size_t i = 0; i < count; i++)
        ids[i] = requests[i]->subject;
    struct error ignored;
    if (!jobs_read(requests[0]->service, ids, count, found, &ignored))
        return;
    for (size_t i = 0; i < count; i++) {
        requests[i]->ahead = found[i];
        requests[i]->release_ahead = release_row;
    }
}

bool gathered_job(struct request *request, struct job_record *out, struct error *err) {
    OWNED(drop_rows) struct rows *row = TAKE(request->ahead);
    return job_take(request->service, &request->caller, request->subject, ACCESS_READ, &row, out,
                    err);
}
