#include "service/jobs/waiting.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/text.h"
#include "service/service.h"

static void job_shape(const struct job_spec *spec, const struct job_record *job,
                      struct shape *out) {
    struct ancestors ancestors = ancestors_parse(job->ancestors);
    shape_from_spec(spec, job->owner, ancestors.keys, ancestors.count, out);
}

int64_t job_shape_id(const struct job_spec *spec, const struct job_record *job) {
    OWNED(shape_clear) struct shape shape = {0};
    job_shape(spec, job, &shape);
    /* A sweep has its trials' shape, which no other job has, since the sweep is their parent. */
    uint64_t own =
        job_is_sweep(job) ? strtoull(digest_of(job->id, strlen(job->id)).hex + 49, NULL, 16) : 0;
    return max_i64((int64_t)((uint64_t)shape_id(&shape) ^ own), 1);
}

/* Fills `shape` only if the plan does not have it. */
static bool pose_question(const struct plan *plan, const struct job_record *job, const char *reader,
                          struct shape *shape, struct question *out) {
    *out = (struct question){job->key, job->id, job->shape, NULL, reader};
    if (plan_has_group(plan, job->shape))
        return true;
    if (!job->spec)
        return false;
    OWNED(job_spec_clear) struct job_spec spec = {0};
    if (!job_spec_from_text(job->spec, &spec, &(struct error){0}))
        return false;
    job_shape(&spec, job, shape);
    out->shape = shape;
    return true;
}

static void explain_pause(const struct service *service, const struct job_record *job,
                          struct waiting *out) {
    if (job->held) {
        out->reason = "held";
        out->why.message =
            xasprintf("It is held; `jobsubmit release %.8s` lets it be scheduled.", job->id);
        return;
    }
    int64_t remaining = max_i64(job->not_before - service_now(service), 0);
    out->reason = "backoff";
    out->why.message =
        xasprintf("Attempt %" PRId64 " failed; it is queued again in %s.", job->attempt,
                  format_duration((remaining + SECOND - 1) / SECOND * SECOND).text);
}

static struct warning warning_for(const struct service *service, const struct job_record *job,
                                  const struct explanation *why) {
    int64_t now = service_now(service), warn_after = service->options.warn_after;
    if (wait_reasons[why->reason].hang)
        return (struct warning){wait_reasons[why->reason].name, xstrdup(why->message),
                                xstrdup(why->hint), now};
    if (now - job->since < warn_after)
        return (struct warning){0};
    return (struct warning){
        "long_wait",
        xasprintf("Queued for more than %s. %s", format_duration(warn_after).text, why->message),
        why->hint ? xstrdup(why->hint)
                  : xasprintf("`jobsubmit why %.8s` shows what is in its way.", job->id),
        job->since + warn_after,
    };
}

/* The job waits for its `after` jobs or its sweep, whatever the plan says. It is still warned of a
 * hang that it will meet afterwards, and a hang comes before a sweep's `parallel`. */
static void explain_gate(const char *gate_text, struct waiting *out) {
    static const char *const reasons[] = {"held", "dependency", "quota"};
    OWNED(drop_json) json_t *gate = json_loads(gate_text, 0, NULL);
    const char *reason = json_get_text(gate, "reason");
    bool hangs = wait_reasons[out->why.reason].hang;
    if (hangs && text_equal(reason, "quota"))
        return;
    struct warning warning = out->warning;
    if (hangs)
        out->warning = (struct warning){0};
    waiting_clear(out);
    out->why.reason = WAIT_QUOTA;
    out->warning = hangs ? warning : (struct warning){0};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (text_equal(reason, reasons[i]))
            out->reason = reasons[i];
    out->why.message = xstrdup(json_get_text(gate, "message"));
    json_get_strings(gate, "blockers", &out->why.blockers);
}

bool waiting_explain(struct service *service, const struct job_record *job, const char *reader,
                     struct waiting *out) {
    *out = (struct waiting){0};
    if (job->held || job->not_before) {
        explain_pause(service, job, out);
        return true;
    }
    OWNED(shape_clear) struct shape shape = {0};
    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    struct question question;
    if (!pose_question(view->plan, job, reader, &shape, &question))
        return false;
    plan_explain(view->plan, &question, &out->why);
    view_unlock(&view);
    out->reason = wait_reasons[out->why.reason].name;
    out->warning = warning_for(service, job, &out->why);
    if (job->gate)
        explain_gate(job->gate, out);
    return true;
}

json_t *waiting_explain_fully(struct service *service, const struct job_record *job,
                              const char *reader) {
    OWNED(shape_clear) struct shape shape = {0};
    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    struct question question;
    return pose_question(view->plan, job, reader, &shape, &question)
               ? plan_why(view->plan, &question)
               : json_object();
}

void waiting_clear(struct waiting *waiting) {
    explanation_clear(&waiting->why);
    free(waiting->warning.message);
    free(waiting->warning.hint);
    *waiting = (struct waiting){0};
}
