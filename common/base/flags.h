/* Command-line flags, from one table that also gives --help and the keys of --config. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/string_list.h"

enum flag_type {
    FLAG_SWITCH,   /* bool */
    FLAG_TEXT,     /* const char *, which lasts as long as the program */
    FLAG_LIST,     /* struct strings; the flag may be repeated */
    FLAG_INTEGER,  /* int64_t */
    FLAG_AMOUNT,   /* int64_t, thousandths */
    FLAG_SIZE,     /* int64_t, bytes; "none" gives 0 */
    FLAG_DURATION, /* int64_t, milliseconds; "none" gives 0 */
    FLAG_CONFIG,   /* Stores nothing: a YAML mapping of the other flags, over which flags win. */
};

/* Such a flag is found only among the `given` of struct arguments. */
#define FLAG_NO_TARGET SIZE_MAX

/* A table ends with a row whose name is NULL. A target keeps its value unless the flag is given. */
struct flag {
    const char *name; /* Without the dashes. */
    char letter;      /* Or 0. */
    enum flag_type type;
    size_t offset;     /* Of the target in the options struct, or FLAG_NO_TARGET. */
    const char *value; /* What --help calls the value: "DIR". */
    const char *help;
};

/* Declares `each` as every flag of a list of tables in turn. The list ends with NULL. */
#define FOR_EACH_FLAG(each, tables)                                                                \
    for (const struct flag *const *table = (tables); table && *table; table++)                     \
        for (const struct flag *(each) = *table; (each)->name; (each)++)

struct usage {
    const char *name;     /* "jobsubmit-server", "jobsubmit run" */
    const char *synopsis; /* What follows the name. */
    const char *summary;
    const struct flag *const *tables; /* Ends with NULL; all fill the same options struct. */
    const char *examples;
    /* Those of `tables` that belong to other programs. Their targets are not ours to fill. */
    const struct flag *const *forwarded;
};

struct given_flag {
    const struct flag *flag;
    const char *value; /* Unparsed; of a switch, "true" or "false". */
};

struct arguments {
    struct strings words;     /* What is not a flag, before any "--". */
    struct strings command;   /* What follows "--". */
    struct given_flag *given; /* In order; those of a configuration file come last. */
    size_t given_count;
};

/* The flag of that name in a list of tables, or NULL. */
const struct flag *flag_named(const struct flag *const *tables, const char *name);

/* Reads argv[1..]: --name VALUE, --name=VALUE, -x VALUE. Prints and exits 0 for --help and
 * --version. An unknown flag is an error that names the nearest. With NULL `rest`, so is a word. */
bool flags_parse(const struct usage *usage, int argc, char **argv, void *options,
                 struct arguments *rest, struct error *err);
void flags_print_help(const struct usage *usage, FILE *out);
/* The last value that was given for the flag, or NULL. */
const char *arguments_value(const struct arguments *arguments, const char *name);
void arguments_clear(struct arguments *arguments);
