/* Making jobs, all of a request's or none: from specs, or again from an earlier job. */
#pragma once

#include "service/draft.h"
#include "service/packages.h"

#define MAX_BATCH 1000

struct submission {
    json_t *request; /* A spec, or for a batch {"jobs": [spec, ...]}. */
    bool is_batch, dry_run;
    const struct upload *working_dir; /* Sent with a single spec, or NULL. */
    const char *idempotency_key;      /* Or NULL. */
    json_t *alias; /* For a single spec, or NULL: {"name", "document"} (aliases.h). */
};

/* Zero it first, and clear it whatever happens. */
struct submitted {
    /* An earlier request with the same key made the jobs. */
    bool repeated;
    struct draft *drafts; /* One whose `job` was read from the database has no `waiting`. */
    size_t count;
};

/* Returns once the jobs are committed. */
bool submit_jobs(struct service *service, const struct caller *caller,
                 const struct submission *submission, struct submitted *out, struct error *err);

/* One of several callers' single specs, which share a statement and a commit. One that needs more
 * than an insert, or that would be refused, is left out, for submit_jobs(). */
struct joint_submission {
    const struct caller *caller; /* Not a job. */
    const json_t *request;

    enum { JOINT_LEFT_OUT, JOINT_MADE, JOINT_FAILED } outcome;
    struct submitted submitted;
    struct error err;
};

void submit_jointly(struct service *service, struct joint_submission *const *all, size_t count);

struct rerun {
    bool resume;      /* With the same checkpoint folder too. */
    bool only_failed; /* Of a sweep: only the trials that did not succeed. */
    const char *idempotency_key;
};

/* With the same code, locks and secrets. */
bool submit_rerun(struct service *service, const struct caller *caller,
                  const struct job_record *source, struct rerun how, struct submitted *out,
                  struct error *err);
void submitted_clear(struct submitted *submitted);
