/* Several callers' single specs, which share a statement and a commit. */
#pragma once

#include "service/submit/submit.h"

/* One that needs more than an insert, or that would be refused, is left out, for submit_jobs(). */
struct joint_submission {
    const struct caller *caller; /* Not a job. */
    const json_t *request;

    enum { JOINT_LEFT_OUT, JOINT_MADE, JOINT_FAILED } outcome;
    struct submitted submitted;
    struct error err;
};

void submit_jointly(struct service *service, struct joint_submission *const *all, size_t count);
