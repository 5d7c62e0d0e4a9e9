/* Making jobs, all of a request's or none. */
#pragma once

#include "service/submit/draft.h"

/* Zero it first, and clear it whatever happens. */
struct submitted {
    bool repeated;        /* An earlier request with the same key made the jobs. */
    struct draft *drafts; /* One whose record was read from the database has no `waiting`. */
    size_t count;
};

/* Returns once the jobs are committed. */
bool submit_jobs(struct service *service, const struct submission *submission,
                 struct submitted *out, struct error *err);
/* After a refusal, which *err has: what was accepted once under the idempotency key is answered
 * again, even if it would be refused by now. */
bool submit_answer_again(struct service *service, const struct submission *submission,
                         struct submitted *out, struct error *err);
/* Puts the id of a working dir that came with the request into it. */
bool submit_name_working_dir(json_t *request, const struct upload *upload, struct error *err);
#define fail_in_follower(id, err) fail_prefix(err, "Job %.8s, which follows it: ", id)
void submitted_clear(struct submitted *submitted);

/* Several callers' single specs can share a statement and a commit, if they need no more than an
 * insert. The first never blocks, and is false for one that submit_jobs() must take, or refuse. */
bool submit_prepare_plain(struct service *service, const struct caller *caller, json_t *request,
                          struct draft *out);
bool submit_plain(struct service *service, struct draft *const *drafts, size_t count,
                  struct error *err);
