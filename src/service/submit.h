/* Making a job: from a request, or again from an earlier job. */
#pragma once

#include "service/packages.h"
#include "service/waiting.h"

struct submission {
    json_t *request;
    const struct upload *working_dir; /* Sent with it, or NULL. */
    const char *idempotency_key;      /* Or NULL. */
    bool dry_run;
};

/* Zero it first, and clear it whatever happens. */
struct submitted {
    bool repeated; /* An earlier request with the same key made the job. */
    struct job_record job;
    struct waiting waiting; /* Not of a repeated one. */

    /* What `job` borrows from. */
    struct uuid_text id;
    json_t *spec;
    struct buffer spec_text, ancestors, secret_names;
};

/* Returns once the job is committed. */
bool submit_job(struct service *service, const struct caller *caller,
                const struct submission *submission, struct submitted *out, struct error *err);
/* With the same code, locks and secrets; with `resume`, the same checkpoint folder too. */
bool submit_rerun(struct service *service, const struct caller *caller,
                  const struct job_record *source, bool resume, const char *idempotency_key,
                  struct submitted *out, struct error *err);
void submitted_clear(struct submitted *submitted);
