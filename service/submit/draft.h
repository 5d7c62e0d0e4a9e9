/* One job on its way from a request to the database. */
#pragma once

#include "job/spec.h"
#include "service/jobs/waiting.h"

/* What the jobs of one request have in common. */
struct origin {
    const struct caller *caller;
    const char *owner, *account;
    const char *checkpoint;          /* Another job's folder, or NULL. */
    const struct job_record *source; /* The job that is run again, or NULL. */
    bool only_failed;                /* Of its trials. */
    bool dry_run;
    bool is_hurried; /* Others wait behind it, so it fails rather than wait for a fresh plan. */
};

/* Zero it first, and clear it whatever happens. `job` points into it, so it must not move. */
struct draft {
    struct job_record job; /* As it will be, but for its key. */
    struct waiting waiting;
    struct job_spec spec;
    json_t *queued_limits; /* Its queue's, or NULL. */
    char *webhook_origin;

    struct uuid_text id;
    struct buffer spec_text, ancestors, secret_names, counts;
};

/* Checks the request, and works out why the job will wait. */
bool draft_prepare(struct service *service, const struct origin *origin, const json_t *request,
                   struct draft *out, struct error *err);
/* Takes in its row of what insert_jobs() gave. */
void draft_note_inserted(struct draft *draft, const struct rows *rows, int row);
/* Whether the database knows more of the new job than the draft does. */
bool draft_needs_rereading(const struct draft *draft);
void draft_clear(struct draft *draft);
