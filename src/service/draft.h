/* One job on its way from a request to the database. */
#pragma once

#include "job/spec.h"
#include "service/waiting.h"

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
/* The first two arguments of insert_jobs() in the database. */
struct new_jobs {
    struct buffer list, specs;
};

void new_jobs_clear(struct new_jobs *jobs);
/* Adds the draft to them. */
void draft_write(const struct service *service, const struct origin *origin,
                 const struct draft *draft, struct new_jobs *jobs);
/* Takes in its row of what insert_jobs() gave. */
void draft_note_inserted(struct draft *draft, const struct rows *rows, int row);
/* Whether the database knows more of the new job than the draft does. */
bool draft_needs_rereading(const struct draft *draft);
/* For a sweep: as an item of submit_jobs()'s `sweeps`. `item` is its place in the batch, from 1. */
void draft_write_trials(const struct origin *origin, const struct draft *draft, size_t item,
                        struct buffer *out);
void draft_clear(struct draft *draft);
