/* Making jobs, all of a request's or none. */
#pragma once

#include "service/files/packages.h"
#include "service/submit/draft.h"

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
struct order;
/* The same, for an order that its caller has added to. */
bool submit_order(struct order *order, struct submitted *out, struct error *err);

/* Clears it, and gives it that many zeroed drafts. */
void submitted_make_room(struct submitted *submitted, size_t count);
void submitted_clear(struct submitted *submitted);
