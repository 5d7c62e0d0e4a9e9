/* Lists of jobs and of their history, a page at a time. A page is bounded in bytes too. */
#pragma once

#include "store/jobs.h"

/* Any pointer may be NULL. It owns `states` and `metadata`. */
struct job_filter {
    struct viewer viewer;
    struct strings states;
    const char *owner, *queue, *name, *parent, *node, *warning;
    char lowest_id[33], highest_id[33]; /* In hex, or empty. */
    json_t *metadata, *ids;
    const char *search;                   /* A part of the name, in any letter case. */
    struct optional_integer since, until; /* Of its submission, which lies before `until`. */
    struct optional_integer index;        /* Of a trial. */
    bool no_trials;
    bool reused; /* Also the trials that `parent` has from earlier sweeps. */
    /* Of `parent`'s children: by a member of what they reported, or else in order of arrival. */
    bool sorted, greatest_first;
    const char *sort_source, *sort_member; /* As for reported_member(). */
};

void job_filter_clear(struct job_filter *filter);

struct listed_job {
    struct job_record job;
    int64_t cursor, found;
};

struct job_page {
    RECORDS(, struct listed_job) list;
    int64_t next; /* The next page's cursor, or 0. */
};

bool store_list_jobs(struct store *store, const struct job_filter *filter, struct page_request page,
                     struct job_page *out, struct error *err);
/* As a JobCount of openapi.yaml. */
bool store_count_matching_jobs(struct store *store, const struct job_filter *filter,
                               struct page_request page, char **json, struct error *err);
/* Does a bounded part of what searches need: see routines/searching.sql. */
bool store_summarise_jobs(struct store *store, bool *more, struct error *err);

/* See routines/selected_cancels.sql. */
struct cancel_batch {
    int64_t cancelled, cause;
    int64_t next; /* The `before` of the next batch, or 0. */
};

bool store_list_jobs_to_cancel(struct store *store, const struct job_filter *filter,
                               struct page_request page, struct job_page *out, struct error *err);
bool store_cancel_jobs(struct store *store, struct actor by, const struct job_filter *filter,
                       int64_t before, struct cancel_batch *out, struct error *err);

bool store_list_events(struct store *store, const struct job_record *job, struct page_request page,
                       struct page *out, struct error *err);
bool store_list_attempts(struct store *store, const struct job_record *job,
                         struct page_request page, struct page *out, struct error *err);

/* The name that Ray's client gave a job, and the JSON that it expects to be shown again. */
struct aliased_job {
    struct job_record job;
    const char *alias, *document;
};

RECORDS(aliased_jobs, struct aliased_job);

/* Returns the job's id, or NULL. One of `owner`'s goes before another's. */
bool store_find_alias(struct store *store, struct viewer viewer, const char *alias,
                      const char *owner, char **id, struct error *err);
/* Gives one record without its `job`, or none. */
bool store_read_alias(struct store *store, int64_t job, struct aliased_jobs *out,
                      struct error *err);
/* Oldest first, after the key that is the cursor. Only an empty page is the last. */
bool store_list_aliases(struct store *store, struct viewer viewer, struct page_request page,
                        struct aliased_jobs *out, struct error *err);
