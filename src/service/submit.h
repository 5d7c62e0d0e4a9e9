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
    /* An earlier request with the same key made the jobs. Each draft then has only its `job`. */
    bool repeated;
    struct draft *drafts;
    size_t count;
};

/* Returns once the jobs are committed. */
bool submit_jobs(struct service *service, const struct caller *caller,
                 const struct submission *submission, struct submitted *out, struct error *err);
/* With the same code, locks and secrets; with `resume`, the same checkpoint folder too. */
bool submit_rerun(struct service *service, const struct caller *caller,
                  const struct job_record *source, bool resume, const char *idempotency_key,
                  struct submitted *out, struct error *err);
void submitted_clear(struct submitted *submitted);
