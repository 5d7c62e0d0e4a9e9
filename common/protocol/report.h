/* The body of POST /worker/report and /worker/logs: what a node's runs have done.
 * docs/worker-protocol.md describes it; protocol/message.h says who owns the members. */
#pragma once

#include "protocol/curve_spool.h"
#include "protocol/log_frames.h"
#include "protocol/message.h"
#include "protocol/stacks.h"

struct run_usage {
    int64_t cpu_time, peak_memory; /* Milliseconds and bytes. */
};

/* What one worker has seen of a run's GPUs so far, in milliseconds of one whole GPU. */
struct gpu_reading {
    int64_t meter; /* When it began to count, by clock_since_boot(). The next worker begins anew. */
    int64_t measured, busy;
};

/* A warning's code and a failure's kind stay text, since a later worker may send one that
 * job/codes.h does not have. The decoder checks that each is a short label without a comma. */
struct run_warning {
    const char *code, *message;
    const char *hint; /* Or NULL. */
};

struct run_failure {
    const char *kind, *message;
    const char *hint, *log_tail; /* Or NULL. */
};

struct run_health {
    bool idle;
    bool still;      /* A rank that does not advance. Its gang hangs only if none does. */
    int64_t news_at; /* Of such a rank: when it last printed anything new, by clock_now(). */
    struct {
        struct run_warning *items;
        size_t count;
    } warnings; /* All that hold now. */
};

/* A rank has reached a barrier of its gang. */
struct barrier_arrival {
    int64_t step;
    const char *value; /* One line of JSON, or NULL. */
};

enum { MAX_UNKEPT_PATHS = 5, MAX_UNKEPT_PATH_SIZE = 255 };

/* New files in the working dir that no output keeps. */
struct unkept_files {
    int64_t count, size;
    bool partial;         /* The search ended early. */
    struct strings paths; /* The largest first. */
    struct strings globs; /* That would keep them. */
};

struct run_end {
    struct optional_integer exit_code; /* 0 to 255. */
    const char *signal;                /* "SIGKILL", or NULL. */
    struct run_failure *failure;       /* NULL for a success. */
    const char *result;                /* One line of JSON, or NULL. */
    struct integers unmatched_outputs; /* Places in the spec's `outputs` that matched no file. */
    const char *dropped_outputs; /* A sentence on those that it found and left out, or NULL. */
    struct unkept_files *unkept_files; /* Or NULL. */
    bool worked_alone;                 /* A rank that ran PyTorch, and reached no other rank. */
    int64_t log_position; /* If not 0, the end counts only if the server has so much of the log. */
    int64_t ago; /* Milliseconds since its main process ended, or the node began to end it. */
};

struct report_log {
    struct log_offsets start;
    int64_t size;
    bool after_gap;

    /* Set by the decoder. */
    struct log_offsets end;
    const char *data; /* Whole frames, borrowed from the body. */
};

/* Each pointer is NULL if the report has nothing to say of that. */
struct run_report {
    int64_t run, id; /* As in its assignment. */
    bool running;
    struct report_log *log;
    struct run_usage *usage;
    struct gpu_reading *gpu_use;
    const char *progress; /* One line of JSON. */
    struct barrier_arrival *barrier;
    struct run_health *health;
    struct {
        struct stack_take *items;
        size_t count;
    } stacks;
    struct curve_pieces curves;
    int64_t curves_from, curves_to; /* Their place in the spool. */
    struct run_end *end;
    struct run_end *held; /* The end that will follow its debug_hold. */
};

void run_report_clear(struct run_report *report);

/* To encode a part by itself, with message_encode. */
extern const struct message_type run_usage_message, gpu_reading_message, run_warning_message,
    run_failure_message, run_health_message, barrier_arrival_message, unkept_files_message,
    run_end_message;

struct report_request {
    int64_t node, clock;
    const char *identity, *boot_id;
    struct {
        struct run_report *items;
        size_t count;
    } reports;
    const char *chunks; /* The reports' log chunks in order; borrowed. */
    size_t chunks_size;
};

void report_request_encode(const struct report_request *request, struct buffer *out);
/* Checks all of it, since it comes over the network. `body` must outlive *out. */
bool report_request_decode(const char *body, size_t size, struct report_request *out,
                           struct error *err);
void report_request_clear(struct report_request *request);

struct report_ack {
    int64_t run, log_position, curves_position;
    bool ended;
};

/* Acknowledges each report. */
struct report_reply {
    struct {
        struct report_ack *items;
        size_t count;
    } runs;
};

void report_reply_encode(const struct report_reply *reply, struct buffer *out);
bool report_reply_decode(const json_t *json, struct report_reply *out, struct error *err);
void report_reply_clear(struct report_reply *reply);
