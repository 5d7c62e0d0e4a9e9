/* Making a job again from an earlier one. */
#pragma once

#include "service/submit/submit.h"

struct rerun {
    bool resume;      /* With the same checkpoint folder too. */
    bool only_failed; /* Of a sweep: only the trials that did not succeed. */
    const char *idempotency_key;
};

/* With the same code, locks and secrets. */
bool submit_rerun(struct service *service, const struct caller *caller,
                  const struct job_record *source, struct rerun how, struct submitted *out,
                  struct error *err);
