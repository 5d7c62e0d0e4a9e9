/* How a pipeline stands. `jobs` is the array of its jobs and their reruns, oldest first. */
#pragma once

#include "base/json.h"

enum step_outcome {
    STEP_LIVE,
    STEP_SUCCEEDED,
    STEP_NOT_NEEDED, /* It waited for another step to fail, or for a step that did so. */
    STEP_FAILED,
    STEP_CANCELLED,
    STEP_NEVER_RAN, /* A job that it waited for did not succeed. */
    STEP_REPLACED,
};

const char *step_name(const json_t *job);
/* Whether it has ended, and a later job is of the same step. */
bool step_is_replaced(const json_t *jobs, size_t index);
/* One for each job. */
enum step_outcome *pipeline_outcomes(const json_t *jobs);
/* Its steps that have been deleted or have expired, and have no rerun. */
size_t pipeline_count_gone(const json_t *jobs);
/* The step that failed first; else one that was cancelled or never ran; else NULL. */
const json_t *pipeline_culprit(const json_t *jobs);
/* "running" until every step has ended; then "succeeded", "failed" or "cancelled"; or "unknown",
 * if that depends on steps that are gone. */
const char *pipeline_state(const json_t *jobs);
bool pipeline_has_succeeded(const json_t *jobs);
