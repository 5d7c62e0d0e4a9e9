/* The names of a job's states. */
#include "job/state.h"

#include <string.h>

const char *const job_state_names[JOB_STATE_COUNT] = {
    [JOB_QUEUED] = "queued",       [JOB_PREPARING] = "preparing", [JOB_RUNNING] = "running",
    [JOB_STOPPING] = "stopping",   [JOB_SUCCEEDED] = "succeeded", [JOB_FAILED] = "failed",
    [JOB_CANCELLED] = "cancelled",
};

bool job_state_parse(const char *name, enum job_state *out) {
    for (int state = 0; name && state < JOB_STATE_COUNT; state++) {
        if (strcmp(name, job_state_names[state]) == 0) {
            *out = (enum job_state)state;
            return true;
        }
    }
    return false;
}

bool job_state_is_final(enum job_state state) {
    return state == JOB_SUCCEEDED || state == JOB_FAILED || state == JOB_CANCELLED;
}
