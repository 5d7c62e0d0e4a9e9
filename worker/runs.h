/* The runs that a worker holds. Every function here needs the worker's lock. */
#pragma once

#include "protocol/log_segments.h"
#include "protocol/record.h"
#include "worker/ray/starvation.h"
#include "worker/worker.h"

/* What the server has yet to hear. */
enum {
    NEWS_RUNNING = 1,
    NEWS_LOG = 2,
    NEWS_USAGE = 4,
    NEWS_HEALTH = 8,
    NEWS_END = 16,
    NEWS_PROGRESS = 32,
    NEWS_BARRIER = 64
};

/* The monitor's own, which it reads and writes without the lock. */
struct watch {
    struct tree tree;
    bool running; /* As the run stood when this round began. */
    int64_t peak_memory;
    int64_t stirred_at, measured_at; /* When these last happened. */
    int64_t measure_at, usage_at;    /* When these may next happen. */
    int64_t progress_looked_at;      /* By the wall clock, as files are dated. */
};

struct run {
    /* These never change. */
    int64_t id;
    char *folder;
    struct run_start start; /* Mostly zero, if it could not be launched or read. */

    int64_t revision;
    struct launch_plan *launch_plan; /* Until it is launched. */
    struct run_update early_update;  /* The last that came before then, if its revision is not 0. */
    int64_t launched_at;

    /* What its record says. */
    int64_t record_offset;
    pid_t keeper;
    bool running, in_cgroup, truncated, over_memory, isolated, uploading;
    int64_t setup_cpu_time;
    struct barrier_arrival *arrival; /* At the latest barrier. */
    bool at_barrier;                 /* Which it has not passed yet. */
    struct run_end *end;             /* It never changes once it is set. */
    int64_t decided_at;              /* By clock_since_boot(), or 0. */
    char *progress;

    bool abandoned;     /* Its keeper went without recording an end. */
    int64_t dropped_at; /* Once the server wants no more of it. */
    int64_t output_at;
    struct run_usage usage;
    struct health health;
    struct starvation starvation;
    struct watch watch;

    unsigned news;
    enum { UNQUEUED, QUEUED, IN_FLIGHT } reporting;
    enum lane lane;
    bool floods;              /* It writes much, just now. */
    int64_t rest_until;       /* If not 0, nothing but its end is reported before then. */
    struct log_cursor cursor; /* What the server has of its log. */
    bool cursor_unknown;

    int holders; /* The list of runs is one, and so is each queue or thread that has it. */
    TAILQ_ENTRY(run) listed, queued;
};

/* Takes ownership of the folder's name and of `start`. */
struct run *runs_add(struct worker *worker, char *folder, struct run_start start);
struct run *runs_find(const struct worker *worker, int64_t id);
/* The last holder hands the run to the janitor. */
void run_release(struct worker *worker, struct run *run);
void run_free(struct run *run);

/* Queues the run for a reporter. */
void run_announce(struct worker *worker, struct run *run, unsigned news);
/* Takes in what is new in its record. Returns whether a keeper holds that. */
bool run_catch_up(struct worker *worker, struct run *run);
/* Takes in the progress that its keeper has relayed. */
void run_take_progress(struct worker *worker, struct run *run);
/* Ends a run that has no process, without a record. */
void run_fail(struct worker *worker, struct run *run, enum failure_kind kind, const char *message);

/* Appends an order, and tells the keeper. */
bool run_order(struct worker *worker, struct run *run, const struct record_entry *order);
/* Kills whatever is left of it, reports nothing more, and forgets it once its processes are gone.
 */
void run_drop(struct worker *worker, struct run *run);

/* Takes back the runs that an earlier worker left in the folder. */
void runs_adopt(struct worker *worker);
