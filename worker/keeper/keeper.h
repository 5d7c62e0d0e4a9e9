/* The state of one keeper: the process that owns a run's pipes and process tree. */
#pragma once

#include <sys/resource.h>

#include "base/mask.h"
#include "keeper/gang/address.h"
#include "keeper/stacks.h"
#include "keeper/streams/streams.h"
#include "protocol/log_segments.h"
#include "protocol/record.h"

enum { GANG_KEY_SIZE = 32 };

struct member {
    char *node;
    struct address address; /* With the port of its keeper. */
    int link, incoming;     /* Our connection to it, and its connection to us. */
};

/* A job on one node is a gang of one, with nothing but the count. */
struct gang {
    size_t rank, count;
    struct member *members;      /* By rank, after the first barrier. */
    char key[GANG_KEY_SIZE + 1]; /* Authenticates their connections. */
    int master_port;
    int listener, link_events;
    struct barrier barrier; /* The last that was passed. */
    bool isolated;
    bool has_connected, has_pytorch; /* What its command's processes were seen to do. */
};

/* Other attempts, on other nodes too, may be using the same checkpoint folder. */
struct checkpoint {
    bool made_here, is_closed;
    struct timespec changed; /* When it was opened. */
    bool is_used;            /* jobsubmit-setup has been at it. */
    bool gang_saves;         /* As in a run's update. */
    int lifeline;            /* See checkpoint/watcher.h. */
};

struct keeper {
    const struct launch_plan *launch_plan;
    const struct job_spec *spec; /* These two are the launch plan's. */
    const char *folder;
    uid_t uid; /* Of the job's account. */
    gid_t gid;

    int record;
    int64_t record_offset;
    int wake;       /* The worker's pipe. */
    bool owes_wake; /* For an entry that was appended without one. */
    int signals;    /* A signalfd. */

    struct strings secrets;
    struct log_writer log;
    struct output_watch *output_watch; /* NULL until the command says anything. */
    struct curves *curves;             /* NULL while there is nothing to collect. */
    int64_t started_at;
    int64_t room_at_start[3]; /* On the disks of its folders: see outcome/disk.h. */
    int64_t memory_limit;     /* 0: not enforced. */
    const char *cgroup;       /* Once the job is in it. */

    /* What the worker, or whoever sent SIGTERM, has asked for so far. */
    bool stop, drop, terminated;
    int64_t time_limit;
    int64_t warn_for; /* As in a run's update. */
    int64_t over_memory;
    bool may_hold;

    bool is_holding;
    struct record_entry hold_entry; /* For once streams can get in. */

    int *holds; /* On its datasets and caches: see data/data_cache.h. */
    size_t hold_count;

    /* Inside walls */
    struct pulled_image *image; /* Or NULL. */
    const char *image_home;
    int walls_built;

    struct keeper_stacks stacks;
    struct checkpoint checkpoint;
    int ray_lifeline; /* The standard input of what sends Ray's logs, or -1. */
    struct streams streams;
    struct gang gang;
    char *broken_link; /* Why the run is to end as `network`. */
    const char *broken_link_hint;

    int64_t cpu_time, peak_memory; /* Of the command: milliseconds and bytes. */
    bool has_work_overlay;
    int work_lower; /* With that overlay: its lower folder. */
    bool progress_refused;
    bool keeps_result, keeps_outputs; /* The run's folder holds the only copy of these. */
};

void keeper_wake_worker(struct keeper *keeper, int cause);
/* Appends to the record, and wakes the worker. */
bool keeper_record(struct keeper *keeper, const struct record_entry *entry);
/* Applies the entries that the worker has appended. */
void keeper_read_record(struct keeper *keeper);
/* Handles pending signals. Returns whether the worker has signalled, and then reads the record. */
bool keeper_take_signals(struct keeper *keeper);
/* Adds output that is masked already. */
void keeper_log(struct keeper *keeper, enum log_stream stream, const char *data, size_t size);
/* Adds a line of our own to the setup log. */
PRINTF_LIKE(2, 3) void keeper_note(struct keeper *keeper, const char *format, ...);
const char *keeper_job_id(const struct keeper *keeper);
/* With the job's token. */
struct server_access keeper_server_access(const struct keeper *keeper);
/* Whether the run is to end, and so to start nothing more. */
bool keeper_is_stopped(const struct keeper *keeper);
int64_t cpu_time_of(const struct rusage *usage);
