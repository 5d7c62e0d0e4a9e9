/* What the command table says to people: the overview, each command's help, and near misses. */
#pragma once

#include "cli/cli.h"

#define PROGRAM_SUMMARY "Runs your code, with its environment, on a cluster's CPUs and GPUs."
#define PROGRAM_EXAMPLES                                                                           \
    "  jobsubmit up --detach\n"                                                                    \
    "  jobsubmit run -w . --pip requirements.txt --gpus 1 -- python train.py\n"
#define JOB_WORDS "JOB is an id, the start of one, or a name; SWEEP/7 is a sweep's trial 7."

/* A command's usage, with the texts that it points to. */
struct command_help {
    struct usage usage;
    char *name, *summary;
};

struct command_help help_of(const struct cli_command *command);
void help_clear(struct command_help *help);
void help_print_overview(FILE *out);

/* NULL if there is none. */
const struct cli_command *command_named(const char *name);
/* The nearest command's name, to a mistyped one or to what other tools call it; or NULL. */
const char *likely_command(const char *name);
