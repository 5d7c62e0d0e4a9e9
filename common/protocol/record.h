/* The record: the file in a run's folder through which worker and keeper talk, and from which a
 * restarted worker adopts the run. Both only append, one JSON object to a line. Either may be of an
 * earlier release than the other.
 *
 * The keeper holds the file's lock while it lives, which no reuse of its pid can imitate. Nothing
 * is synced: a run from before the last boot is lost whatever its record says. */
#pragma once

#include <signal.h>

#include "job/codes.h"
#include "protocol/assignment.h"
#include "protocol/launch_plan.h"
#include "protocol/report.h"

#define RECORD_NAME "record"
/* Tells a keeper to read its record, and the job's progress. Any other process that gets it by
 * mistake ignores it. */
#define RECORD_SIGNAL SIGURG

/* All that a later worker must know of the run. It has no token and no secret. */
struct run_start {
    int64_t run, id, revision;
    const char *boot_id;
    json_t *names; /* The variables that identify the attempt's processes. */
    int64_t cpus, memory;
    int64_t stop_grace;
    int64_t memory_limit;                     /* 0: not enforced. */
    uint64_t gpus;                            /* Slots of the worker that launched it, */
    struct strings gpu_ids;                   /* and what they stood for. */
    const char *temporary, *results, *cgroup; /* These four as in the launch plan. */
    struct run_account *account;
    bool has_walls;
    bool is_rank;        /* Of a gang. */
    int64_t stall_after; /* As job_spec_stall_after() gives it. */
};

/* One line. It sets one of these groups, and leaves the other members zero. */
struct record_entry {
    /* From the worker */
    struct run_start *start;            /* The first entry. */
    struct run_update update;           /* As the server sent it; its revision is above 0. */
    const char *note;                   /* A line for the setup log. */
    bool drop;                          /* Kill at once. */
    int64_t over_memory;                /* Likewise, as out_of_memory at this many bytes. */
    int64_t take_stacks, sample_stacks; /* The number that the take is to have. */

    /* From the keeper */
    int64_t keeper; /* Its pid, written before it starts anything. */
    bool has_door;  /* With that: it answers a knock (protocol/knock.h). */
    struct {
        bool running; /* The command has started. */
        bool in_cgroup;
        int64_t setup_cpu_time;
        int64_t started_at; /* By clock_since_boot(). */
    };
    bool truncated;   /* Output was dropped, */
    bool lacked_room; /* because of the disk. */
    bool lost_points; /* Of its curves, likewise. */
    struct barrier_arrival *arrived;
    struct optional_bool isolated; /* Whether ranks_isolated holds. */
    bool uploading;                /* The command's processes are gone. */
    struct run_end *held;          /* With `decided_at`: the end that will follow its debug_hold. */
    struct {
        struct run_end *end;     /* The whole process tree is gone. */
        struct run_usage *usage; /* NULL if the command never ran. */
        const char *progress;
        bool node_fault;
        bool node_out_of_memory;    /* The kernel killed it below its own limit. */
        struct log_offsets log_end; /* Where the disk may have cut the log short; else zero. */
        int64_t decided_at;         /* By clock_since_boot(); the end's `ago` counts from then. */
    };
};

struct record_entries {
    struct record_entry *items;
    size_t count;
};

extern const struct message_type run_start_message;

/* Sets errno on failure. */
bool record_append(int fd, const struct record_entry *entry);
/* The whole entries from *offset on, moving *offset past them. */
struct record_entries record_read(int fd, int64_t *offset);
void record_entry_clear(struct record_entry *entry);
void record_entries_clear(struct record_entries *entries);
/* Whether the lock is held through some other opening of the file. */
bool record_is_locked(int fd);
#define NODE_LOSS_HINT                                                                             \
    "That is the node's fault. A job runs again after such a loss as often as its "                \
    "node_loss_retries allows."
/* A new end, for a run that has no exit status. */
struct run_end *run_end_of_failure(enum failure_kind kind, const char *message);

/* What keepers write to the node's one pipe, so that the worker needs no timer. It is only a hint:
 * it is lost while the pipe is full or no worker runs. */
struct wake {
    int64_t run;
    int64_t cause;
};

/* The last is followed by one for each further enum stacks_cause. */
enum { WAKE_RECORD, WAKE_OUTPUT, WAKE_PROGRESS, WAKE_STACKS };
