/* A job's states. */
#pragma once

#include <stdbool.h>

enum job_state {
    JOB_QUEUED,
    JOB_PREPARING,
    JOB_RUNNING,
    JOB_STOPPING,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATE_COUNT,
};

extern const char *const job_state_names[JOB_STATE_COUNT];
bool job_state_parse(const char *name, enum job_state *out);
bool job_state_is_final(enum job_state state);
