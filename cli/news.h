/* What the user is told of a watched job, on standard error. */
#pragma once

#include "cli/cli.h"

struct news {
    struct cli *cli;
    const size_t *among; /* How many jobs are still awaited, if there were several; else NULL. */
    bool with_output;    /* The job's own output is shown too. */
    bool holds_live_line;
    int64_t started, progress_told_at;
};

struct news news_start(struct cli *cli, bool with_output);
/* Says what `now` has that `before`, which may be NULL, had not. */
void news_tell_changes(struct news *news, const json_t *before, const json_t *now);
void news_tell_retry(const struct news *news, const json_t *job, int64_t failed_attempt);
/* `with_log` adds the decisive lines of a failure. */
void news_tell_end(const struct news *news, const json_t *job, bool with_log);
/* To be called a few times a second. */
void news_keep_live(const struct news *news, const json_t *job);
