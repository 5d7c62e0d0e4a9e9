/* What the flags of all commands fill in. A value that the API takes stays text, so that one
 * parser judges it whether it came from a flag, a file or curl. */
#pragma once

#include "base/flags.h"
#include "cli/pool/options.h"

#define OPTION(member) offsetof(struct options, member)

struct connection_options {
    const char *url, *token_file, *ca_file;
};

/* Only what the CLI itself looks at. The rest goes into the spec by job_bindings. */
struct job_options {
    const char *count, *parallel, *max_failures;
    struct strings after, sweep, webhook_events;
};

struct environment_options {
    const char *working_dir, *conda, *script;
    struct strings excludes, includes, py_modules, pip;
    struct strings variables, variable_files, secrets;
    bool no_working_dir, follow_links, project;
};

struct log_options {
    const char *stream, *worker;
    int64_t attempt, tail, rank; /* 0, -1 and -1 when not given. */
    bool follow, all_ranks, lists_workers;
};

#define LIMIT_NOT_GIVEN INT64_MIN

struct list_options {
    const char *state, *owner, *parent, *node, *warning, *sort, *queue, *name;
    const char *search, *since, *until;
    struct strings metadata;
    int64_t limit;
    bool mine, all, watch, trials;
};

struct download_options {
    const char *dir;
    bool list, force, checkpoint, previous;
};

struct rerun_options {
    struct strings unset;
    bool resume, failed, downstream;
};

struct data_options {
    bool shared, private;
};

struct token_options {
    const char *role, *owner, *account, *node, *expires_in;
};

/* Of `usage` and `audit`. */
struct report_options {
    const char *since, *until, *by, *kind, *subject;
    bool csv;
};

struct metrics_options {
    struct strings series;
    const char *points, *attempt, *rank, *limit;
    bool csv;
};

struct up_options {
    const char *dir, *postgres_bin;
    bool no_worker, detach;
};

struct backup_options {
    const char *database, *secret_key_file, *object_store;
};

struct options {
    struct connection_options connection;
    struct job_options job;
    struct environment_options environment;
    struct log_options logs;
    struct list_options list;
    struct download_options download;
    struct rerun_options rerun;
    struct data_options data;
    struct token_options token;
    struct report_options report;
    struct metrics_options metrics;
    struct up_options up;
    struct backup_options backup;
    struct pool_options pool;
    const char *file, *timeout, *idempotency_key, *gpu;
    bool requeue;
    int64_t rank; /* Of a stream into a job. */
    bool json, quiet, dry_run, yes;
};

extern const struct flag json_flags[], connection_flags[], quiet_flags[], submit_flags[],
    changeable_flags[], job_flags[], environment_flags[], log_flags[], stack_flags[], wait_flags[],
    filter_flags[], list_flags[], cancel_flags[], sweep_flags[], all_ranks_flags[], trial_flags[],
    download_flags[], rerun_flags[], token_flags[], node_flags[], drain_flags[], data_flags[],
    schedule_flags[], queue_flags[], login_flags[], dir_flags[], up_flags[], backup_flags[],
    rank_flags[];

extern const struct flag usage_flags[], audit_flags[], metrics_flags[];

/* Releases what the flags of these tables gathered. */
void options_clear(struct options *options, const struct flag *const *tables,
                   const struct flag *const *forwarded);
