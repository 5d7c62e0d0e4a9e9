/* One run of the CLI: the command, its flags, and the connection to the server. */
#pragma once

#include "cli/options.h"
#include "client/client.h"

#define EXIT_USAGE 2
#define EXIT_TIMED_OUT 124
#define EXIT_NO_JOB_STATUS 125 /* The job gave no status of its own, or the service failed. */

/* A mistake on the command line, which exits with EXIT_USAGE. */
#define CODE_USAGE "usage"
#define fail_usage(err, ...)                                                                       \
    (error_set(err, ERROR_INVALID, __VA_ARGS__), (err)->code = CODE_USAGE, failed())

/* Which server, and as whom. */
struct endpoint {
    char *url, *token, *ca_file;
    char *local_dir; /* Of the `up` that serves it, or NULL. */
};

struct cli {
    const struct cli_command *command;
    struct options options;
    struct arguments arguments;
    struct endpoint endpoint;
    struct client *client; /* Made by the first request. */
    bool contacted;        /* The server has answered once. */
    bool retries_forever;  /* For as long as an outage lasts. */
    bool never_retries;    /* Not even briefly. */
    int64_t deadline;      /* Of all requests, on the monotonic clock; 0: none. */
    int exit_code;
};

#define ANY_NUMBER SIZE_MAX

struct cli_command {
    const char *name;    /* One word, or two: "token create". */
    const char *heading; /* In the overview, before this command; or NULL. */
    const char *synopsis, *summary, *details, *examples;
    const struct flag *tables[12];   /* Ends with NULL. */
    const struct flag *forwarded[3]; /* As in struct usage. */
    size_t least_words, most_words;
    bool takes_command; /* After "--". */
    bool exits_as_job;  /* So its own failures exit with EXIT_NO_JOB_STATUS. */
    bool (*run)(struct cli *cli, struct error *err);
    /* Instead of `run`: is called with the id of each JOB. */
    bool (*run_on_job)(struct cli *cli, const char *id, struct error *err);
    /* Instead of either, if the one JOB is a pipeline's id; or NULL. */
    bool (*run_on_pipeline)(struct cli *cli, const char *id, struct error *err);
};

/* Ends with a row whose name is NULL. */
extern const struct cli_command cli_commands[];

/* Calls it for each JOB, and reports its failures, which do not keep it from the others. */
void cli_run_on_jobs(struct cli *cli, bool (*run)(struct cli *, const char *id, struct error *));

int cli_main(int argc, char **argv);
