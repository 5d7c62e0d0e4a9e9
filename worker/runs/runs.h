/* The runs that a worker holds. Every function here needs the worker's lock. */
#pragma once

#include "protocol/log_segments.h"
#include "protocol/record.h"
#include "worker/monitor/gpu_meter.h"
#include "worker/monitor/hang_watch.h"
#include "worker/monitor/stack_watch.h"
#include "worker/monitor/system_curves.h"
#include "worker/ray/starvation.h"
#include "worker/worker.h"

/* The bits of a pending report: what has changed since the last. */
enum {
    PENDING_RUNNING = 1,
    PENDING_LOG = 2, /* Or its curves. */
    PENDING_USAGE = 4,
    PENDING_HEALTH = 8,
    PENDING_END = 16,
    PENDING_PROGRESS = 32,
    PENDING_BARRIER = 64,
    PENDING_STACKS = 128,
    PENDING_GPU_USE = 256
};

/* Private to the monitor's thread, which uses it without the lock. */
struct sampling {
    struct process_tree tree;
    bool running;                      /* As the run stood when this round began. */
    int64_t peak_memory, exact_memory; /* The latter is the latest measurement. */
    int64_t active_at, measured_at;    /* When these last happened. */
    int64_t measure_at, usage_at;      /* When these may next happen. */
    int64_t files_checked_at;          /* By the wall clock, as files are dated. */
};

struct run {
    /* These never change. */
    int64_t id;
    char *folder;
    struct run_start start; /* Mostly zero, if it could not be launched or read. */

    int64_t revision;
    struct launch_plan *launch_plan; /* Until it is launched. */
    struct run_update early_update;  /* The last that came before then, if its revision is not 0. */
    int64_t received_at, launched_at, ended_at;
    int64_t
        killed_by; /* The end of both rounds of its stop_grace, once it has been told to stop. */

    /* What its record says. */
    int64_t record_offset;
    pid_t keeper;
    bool running, in_cgroup, truncated, lacked_room, over_memory, isolated, uploading;
    int64_t setup_cpu_time;
    struct barrier_arrival *arrival; /* At the latest barrier. */
    bool at_barrier;                 /* Which it has not passed yet. */
    struct run_end *end;             /* It never changes once it is reported. */
    struct run_end *held;            /* The end that it has told of, while it is `holding`. */
    int64_t decided_at;              /* By clock_since_boot(), or 0. */
    char *progress;
    struct log_offsets log_end; /* As in the record's last entry. */

    bool abandoned;     /* Its keeper exited without recording an end. */
    int64_t dropped_at; /* When the server dropped it, or 0. */
    bool is_unknown;    /* The server knows nothing of its job, so it is dropped but left alone. */
    bool awaits_probe;  /* It has failed, and one of its GPUs may be to blame. */
    char *gpu_fault;    /* How one is. */
    bool holding;       /* It has failed, and is in its debug_hold. */
    int streams;        /* Open ones, by which someone is attached to it. */
    int64_t output_at;
    struct run_usage usage;
    struct gpu_meter gpu_meter;
    struct system_curves system_curves;
    bool lost_points; /* Of its curves, for which the disk had no room. */
    struct job_health health;
    struct hang_watch hang_watch;
    struct starvation starvation;
    struct stack_watch stack_watch;
    struct sampling sampling;

    unsigned pending_report;
    enum { UNQUEUED, QUEUED, IN_FLIGHT } reporting;
    enum report_channel channel;
    bool is_flooding;         /* It is writing output at a high rate. */
    int64_t throttled_until;  /* If not 0, nothing but its end is reported before then. */
    struct log_cursor cursor; /* What the server has of its log. */
    int64_t curves_sent;      /* Likewise of its spool of curves. */
    bool cursor_unknown;
    bool end_was_refused; /* For want of the log, which has been sent again as far as it can be. */
    int64_t sent_at;      /* When the server last took a chunk of it. */

    int refs; /* Reference count: the list of runs, and each queue or thread that has it. */
    TAILQ_ENTRY(run) listed, queued;
};

/* Takes ownership of the folder's name and of `start`. */
struct run *runs_add(struct worker *worker, char *folder, struct run_start start);
struct run *runs_find(const struct worker *worker, int64_t id);
/* NULL if its record could not be read. */
const char *run_job_id(const struct run *run);
/* Drops a reference. The last one queues the run for clean-up. */
void run_release(struct worker *worker, struct run *run);
void run_free(struct run *run);

/* Queues the run for a reporter. */
void run_mark_pending(struct worker *worker, struct run *run, unsigned pending);
/* Applies the new entries of its record. Returns whether a keeper holds the record's lock. */
bool run_read_record(struct worker *worker, struct run *run);
/* Reads the progress that its keeper has relayed. */
void run_take_progress(struct worker *worker, struct run *run);
/* Ends a run that has no process, without a record. */
void run_fail(struct worker *worker, struct run *run, enum failure_kind kind, const char *message);

/* Appends an entry to the record, and signals the keeper. */
bool run_tell_keeper(struct worker *worker, struct run *run, const struct record_entry *entry);
/* Kills its processes, reports nothing more, and forgets it once they are gone. */
void run_drop(struct worker *worker, struct run *run);
/* As run_drop(), but its processes go on, and its folder is kept for days. */
void run_disown(struct worker *worker, struct run *run);
/* Stops it with its grace, as a shutdown of the node would. False if it has no keeper yet. */
bool run_terminate(struct worker *worker, struct run *run);
/* Lets its end be reported: as the node's failure, if it has a gpu_fault. */
void run_end_after_probe(struct worker *worker, struct run *run);

/* Adopts the runs that an earlier worker left in the folder. */
void runs_adopt(struct worker *worker);
