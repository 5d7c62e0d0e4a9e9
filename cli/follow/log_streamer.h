/* Copying one attempt's log to our own output as it is written. Each stream has a thread and a
 * connection, and resumes at its byte offset after any cut, so no byte is lost or shown twice. */
#pragma once

#include "cli/cli.h"

struct log_selection {
    bool with_setup;    /* The setup log too, on standard error, before the job's output. */
    const char *stream; /* Or NULL for stdout and stderr. */
    bool apart;         /* The job's stderr goes to ours, not to `fd`. */
    int fd;
    int64_t tail;           /* -1: from the start. */
    int64_t rank;           /* The one to show, */
    int64_t labelled_ranks; /* or, if this is not 0, so many, with the rank before each line. */
    const char *step;       /* Printable text for before each line, or NULL. */
};

struct log_streamer *log_streamer_start(const struct endpoint *endpoint, const char *job_id,
                                        int64_t attempt, const struct log_selection *selection);
/* Whether all of the log has been copied, waiting for that up to `timeout`. */
bool log_streamer_wait(struct log_streamer *streamer, int64_t timeout);
/* Stops and frees it. Fails if a stream had to be given up. NULL is fine. */
bool log_streamer_finish(struct log_streamer *streamer, struct error *err);
