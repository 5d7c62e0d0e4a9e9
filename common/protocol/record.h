/* The record: the file in a run's folder through which worker and keeper talk, and from which a
 * restarted worker adopts the run. Both only append, one JSON object to a line:
 *
 *   worker  {"start": {...}}                      the run, without its token and secrets
 *   keeper  {"keeper": PID}                       written before it starts anything
 *   keeper  {"running": true, "cgroup": false, "setup_cpu_seconds": 0}    the command has started
 *   keeper  {"truncated": true}                   output was dropped
 *   keeper  {"arrived": {"step", "value"}}        at a barrier of its gang
 *   keeper  {"isolated": true}                    whether ranks_isolated holds
 *   keeper  {"uploading": true}                   the command's processes are gone
 *   worker  {"revision": 1, "stop": true, "time_limit": 60, "barrier": {"step", "values"}}
 *   worker  {"note": "..."}                       a line for the setup log
 *   worker  {"drop": true}                        kill at once
 *   worker  {"over_memory": BYTES}                likewise, as out_of_memory
 *   keeper  {"end": {...}, "usage": {...}, "progress": "...", "node_fault": false,
 *            "decided_at": MILLISECONDS_SINCE_BOOT}    the whole tree is gone
 *
 * Unknown keys are ignored, since a keeper may be older than the worker that adopts it. The keeper
 * holds the file's lock while it lives, which no reuse of its pid can imitate. Nothing is synced:
 * a run from before the last boot is lost whatever its record says. */
#pragma once

#include <signal.h>

#include "base/json.h"

#define RECORD_NAME "record"
/* Tells a keeper to read its record, and the job's progress. Any other process that gets it by
 * mistake ignores it. */
#define RECORD_SIGNAL SIGURG

/* Sets errno on failure. */
bool record_append(int fd, const json_t *entry);
/* The whole entries from *offset on, as an array, moving *offset past them. */
json_t *record_read(int fd, int64_t *offset);
/* Whether the lock is held through some other opening of the file. */
bool record_is_locked(int fd);
/* An "end" for a run that has no exit status. */
json_t *record_failed_end(const char *kind, const char *message);

/* What keepers write to the node's one pipe, so that the worker needs no timer. It is only a hint:
 * it is lost while the pipe is full or no worker runs. */
struct wake {
    int64_t run;
    int64_t cause;
};

enum { WAKE_RECORD, WAKE_OUTPUT, WAKE_PROGRESS };
