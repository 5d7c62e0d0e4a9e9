/* From flags to the members of a request's JSON, by a table. */
#pragma once

#include "cli/cli.h"

enum binding_form {
    BIND_VALUE,    /* Text as it is, a switch as a boolean, a repeated flag as a list. */
    BIND_FALSE,    /* A switch as its opposite. */
    BIND_PAIRS,    /* KEY=VALUE, as members of an object. */
    BIND_SELECTOR, /* KEY=A,B and KEY!=A, as the rules of a node_selector; "none" for no rules. */
};

/* A table ends with a row whose flag is NULL. A flag that the command lacks is passed over. */
struct binding {
    const char *flag, *path; /* "gpus", "resources.gpus" */
    enum binding_form form;
};

/* Beside their flags, in options.c. */
extern const struct binding job_bindings[], queue_bindings[], schedule_bindings[];

/* Sets the members of the flags that were given. */
bool bindings_apply(const struct cli *cli, const struct binding *bindings, json_t *request,
                    struct error *err);
/* Returns false. If the error's field came from a flag, its message now names that instead. */
bool fail_naming_flag(const struct cli *cli, const struct binding *bindings, struct error *err);

/* The member `key` of `object`, which is made an empty object if it is missing or null. */
bool object_within(json_t *object, const char *key, json_t **out, struct error *err);
/* Reads a mapping from a YAML or JSON file, or from standard input for "-". */
bool read_mapping(const char *path, json_t **out, struct error *err);
/* `lines` is as for yaml_parse_noting_lines. */
bool read_mapping_noting_lines(const char *path, json_t *lines, json_t **out, struct error *err);
