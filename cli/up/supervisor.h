/* Keeping the programs of `up` running. Each logs to DIR/logs/NAME.log. */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "base/string_list.h"

struct child {
    const char *name;
    struct strings argv;
    char *const *envp;  /* NULL: ours. */
    const char *user;   /* NULL: ourselves. */
    const char *folder; /* NULL: ours. */
    int stop_signal;
    int64_t start_timeout; /* 0: a generous one. */
    bool may_finish;       /* It is not started again after a status of 0. */

    pid_t pid; /* 0 while it is not running. */
    bool finished;
    int64_t started, restart_at, backoff, log_start;
};

struct supervisor {
    const char *dir;
    struct child children[3]; /* In the order of their start. */
    size_t count;
    bool told_to_stop;
};

/* Blocks the signals that the functions below wait for. */
void supervisor_block_signals(void);
/* Starts `child`, taking over its argv, and waits until `is_ready`. If it exits first, the error
 * quotes its log. */
bool supervisor_add(struct supervisor *supervisor, struct child child,
                    bool (*is_ready)(void *context, pid_t pid), void *context, struct error *err);
/* Restarts whatever dies, until SIGTERM, SIGINT or SIGHUP. */
void supervisor_run(struct supervisor *supervisor);
/* Stops the children, the last one first. */
void supervisor_stop(struct supervisor *supervisor);
/* Stops those that a killed supervisor of `dir` left behind, and says whether there were any. */
bool supervisor_stop_orphans(const char *dir);
