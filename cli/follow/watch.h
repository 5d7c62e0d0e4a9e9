/* Watching a job until it ends, for `run`, `wait` and `logs -f`. */
#pragma once

#include "base/units.h"
#include "cli/follow/job_reporter.h"
#include "cli/follow/log_streamer.h"

#define LONG_POLL (20 * SECOND)

/* For jobs that share one status line, and that Ctrl-C cancels together. */
struct watch_group {
    void (*show_status)(void *context);
    bool (*cancel)(void *context, struct error *err); /* Marks each watch as `cancelled`. */
    void *context;
};

struct watch {
    struct cli *cli;
    char *id, *etag;
    json_t *job; /* As last seen, or NULL. */
    struct job_reporter reporter;
    bool cancelled;
    const struct watch_group *group; /* Or NULL. */

    struct log_selection *selection; /* NULL if no log is shown. */
    struct log_streamer *streamer;
    int64_t streamed;     /* The latest attempt whose log has been streamed, */
    int64_t last_attempt; /* and the last one to stream. */
};

struct watch watch_start(struct cli *cli, const char *id, struct log_selection *selection);
void watch_clear(struct watch *watch);
/* Makes the first Ctrl-C cancel the watched job; a second one ends the CLI. */
void watch_catch_interrupt(void);
/* Likewise SIGTERM and SIGHUP, beside Ctrl-C; and the way back. */
void watch_catch_termination(void);
void watch_release_signals(void);

/* Records a newer version of the job, and reports what changed. */
bool watch_update(struct watch *watch, json_t *job, struct error *err);
/* Polls the job, waiting up to `wait` for a change, and calls watch_update. */
bool watch_once(struct watch *watch, int64_t wait, struct error *err);
/* Fails if streaming has: better to stop than to wait on with no output. */
bool watch_check_streaming(struct watch *watch, struct error *err);
bool watch_is_over(const struct watch *watch);
/* Returns with the job over and its log shown. */
bool watch_to_end(struct watch *watch, struct error *err);

/* The status with which `run` and `wait` exit for a finished job. */
int exit_status_of(const json_t *job);
