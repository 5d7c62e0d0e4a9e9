/* Lists, a page at a time. */
#pragma once

#include "base/json.h"
#include "service/jobs/find.h"

struct page_request {
    int64_t cursor; /* 0 for the first page. */
    int64_t limit;
};

#define NO_INDEX (-1)

/* Any text may be NULL. */
struct job_filter {
    const char *states; /* A comma list. */
    const char *owner, *queue, *name, *parent, *node, *warning;
    const char *prefix; /* Of the id. */
    json_t *metadata;
    int64_t index; /* Of a trial, or NO_INDEX. */
    bool no_trials;
    const char *sort; /* Of `parent`'s children: index, result.KEY or -result.KEY. */
};

/* Each gives a row more than the limit if there is a next page. Each row has a `cursor`. Jobs are
 * rows of job_view(), and the others have an `item` in JSON. */
bool list_jobs(struct service *service, const struct caller *caller,
               const struct job_filter *filter, struct page_request page, struct rows **out,
               struct error *err);
bool list_events(struct service *service, const struct job_record *job, struct page_request page,
                 struct rows **out, struct error *err);
bool list_attempts(struct service *service, const struct job_record *job, struct page_request page,
                   struct rows **out, struct error *err);
bool list_tokens(struct service *service, struct page_request page, struct rows **out,
                 struct error *err);
/* What the job's lock holds; no packages before it has one. */
bool list_environment(struct service *service, const struct job_record *job, struct buffer *out,
                      struct error *err);
