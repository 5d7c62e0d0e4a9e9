/* An environment.yml, taken apart. */
#pragma once

#include "base/json.h"

struct conda_file {
    json_t *channels, *dependencies; /* Arrays for the conda tool: no pip section among them. */
    json_t *variables;               /* An object of strings. */
    char *pip;                       /* The pip section as a requirements file, or NULL. */
    char *folder;                    /* Where the file's relative paths start. */
    char *label;                     /* What messages call it. */
};

/* Whether runtime_env.conda describes an environment, rather than naming one that exists. */
bool conda_is_described(const json_t *conda);
/* From an object, or the path of a file in `folder`. `name` and `prefix` are ignored. */
bool conda_file_read(const json_t *conda, const char *folder, struct conda_file *out,
                     struct error *err);
void conda_file_clear(struct conda_file *file);
