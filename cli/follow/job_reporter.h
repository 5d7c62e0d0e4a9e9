/* Reports a watched job's changes on standard error. */
#pragma once

#include "cli/cli.h"

struct job_reporter {
    struct cli *cli;
    const size_t *jobs_left; /* If several are awaited, how many still are; else NULL. */
    const char *step;        /* Its name in a pipeline that is followed; else NULL. */
    bool with_output;        /* The job's own output is shown too. */
    bool owns_status_line;
    int64_t started, progress_reported_at;
};

struct job_reporter job_reporter_start(struct cli *cli, bool with_output);
/* Reports how `now` differs from `before`, which may be NULL. */
void report_changes(struct job_reporter *reporter, const json_t *before, const json_t *now);
void report_retry(const struct job_reporter *reporter, const json_t *job, int64_t failed_attempt);
/* `with_log` adds the decisive lines of a failure. */
void report_end(const struct job_reporter *reporter, const json_t *job, bool with_log);
/* Of a sweep, its counts; "" if there is none. */
char *describe_progress(const json_t *job);
bool can_show_status_line(const struct job_reporter *reporter);
/* The spinner's present character, or 0 while there should be no status line. */
char status_spinner(const struct job_reporter *reporter);
/* To be called a few times a second. */
void update_status_line(const struct job_reporter *reporter, const json_t *job);
