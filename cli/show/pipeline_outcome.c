#include "cli/show/pipeline_outcome.h"

#include "base/text.h"
#include "base/uuid_text.h"
#include "cli/show/describe.h"
#include "job/pipeline_tags.h"

const char *step_name(const json_t *job) {
    return member(job, json_get_text(job, "name") ? "name" : "id");
}

/* Not its name, which a rerun may change, and which a batch's entries may lack or share. */
static const char *step_key(const json_t *job) {
    const char *tag = pipeline_tag_of(job, PIPELINE_STEP_TAG);
    return tag ? tag : member(job, "id");
}

bool step_is_replaced(const json_t *jobs, size_t index) {
    const json_t *job = json_array_get(jobs, index);
    const char *key = step_key(job);
    for (size_t i = index + 1; json_get_bool(job, "done") && i < json_array_size(jobs); i++)
        if (text_equal(step_key(json_array_get(jobs, i)), key))
            return true;
    return false;
}

/* `earlier` has the outcomes so far, by id. A job outside the pipeline excuses nothing. */
static bool is_not_needed(const json_t *job, const json_t *earlier) {
    json_t *spec = json_object_get(job, "spec"), *item;
    EACH(item, spec, "after") {
        int64_t outcome = json_get_integer(earlier, member(item, "job"));
        const char *on = member(item, "on");
        if ((text_equal(on, "failure") && outcome == STEP_SUCCEEDED) ||
            (!text_equal(on, "any") && outcome == STEP_NOT_NEEDED))
            return true;
    }
    const char *path;
    json_object_foreach (json_object_get(spec, "mounts"), path, item) {
        char id[sizeof(struct uuid_text)];
        if (sscanf(json_string_value(item), "job:%36s", id) == 1 &&
            json_get_integer(earlier, id) == STEP_NOT_NEEDED)
            return true;
    }
    return false;
}

static enum step_outcome outcome_of(const json_t *job, const json_t *earlier) {
    if (!json_get_bool(job, "done"))
        return STEP_LIVE;
    if (!job_is(job, JOB_FAILED))
        return job_is(job, JOB_SUCCEEDED) ? STEP_SUCCEEDED : STEP_CANCELLED;
    if (job_failure_kind(job) != FAILURE_DEPENDENCY)
        return STEP_FAILED;
    return is_not_needed(job, earlier) ? STEP_NOT_NEEDED : STEP_NEVER_RAN;
}

enum step_outcome *pipeline_outcomes(const json_t *jobs) {
    enum step_outcome *outcomes = xcalloc(json_array_size(jobs), sizeof *outcomes);
    OWNED(drop_json) json_t *earlier = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        enum step_outcome outcome = outcome_of(job, earlier);
        json_object_set_new(earlier, member(job, "id"), json_integer(outcome));
        outcomes[i] = step_is_replaced(jobs, i) ? STEP_REPLACED : outcome;
    }
    return outcomes;
}

size_t pipeline_count_gone(const json_t *jobs) {
    size_t size = pipeline_size_of(json_array_get(jobs, json_array_size(jobs) - 1));
    OWNED(drop_json) json_t *present = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (pipeline_size_of(json_array_get(jobs, i)) == size)
            json_object_set_new(present, step_key(json_array_get(jobs, i)), json_true());
    return size > json_object_size(present) ? size - json_object_size(present) : 0;
}

const json_t *pipeline_culprit(const json_t *jobs) {
    OWNED(drop_memory) enum step_outcome *outcomes = pipeline_outcomes(jobs);
    static const enum step_outcome worst_first[] = {STEP_FAILED, STEP_CANCELLED, STEP_NEVER_RAN};
    /* A step that never ran may have been excused by one that is gone. */
    size_t ranks = COUNT_OF(worst_first) - (pipeline_count_gone(jobs) > 0);
    const json_t *first = NULL;
    for (size_t rank = 0; !first && rank < ranks; rank++)
        for (size_t i = 0; i < json_array_size(jobs); i++) {
            const json_t *job = json_array_get(jobs, i);
            if (outcomes[i] == worst_first[rank] &&
                (!first || member_time(job, "finished_at") < member_time(first, "finished_at")))
                first = job;
        }
    return first;
}

const char *pipeline_state(const json_t *jobs) {
    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (!json_get_bool(json_array_get(jobs, i), "done"))
            return "running";
    const json_t *culprit = pipeline_culprit(jobs);
    if (culprit)
        return member(culprit, "state");
    return pipeline_count_gone(jobs) ? "unknown" : "succeeded";
}

bool pipeline_has_succeeded(const json_t *jobs) {
    return text_equal(pipeline_state(jobs), "succeeded");
}
