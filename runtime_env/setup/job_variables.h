/* The job's variables, around the activation of its environment. The user's own come last. */
#pragma once

#include "protocol/setup_messages.h"

struct job_variables {
    json_t *all;       /* Activation changes these. The templates are not among them yet. */
    json_t *own;       /* The user's env_vars and secrets, as installers see them. */
    json_t *templates; /* The env_vars that expand_env_vars applies to. */
};

/* `import_folders` are those of py_modules; `folder` is the working dir, or NULL for none. */
bool job_variables_start(const struct setup_request *request, const char *folder,
                         const struct strings *import_folders, struct job_variables *variables,
                         struct error *err);
/* Completes `all`. `bin_folders` stay on PATH, and `import_folders` on PYTHONPATH. */
bool job_variables_finish(struct job_variables *variables, const struct strings *bin_folders,
                          const struct strings *import_folders, struct error *err);
void job_variables_clear(struct job_variables *variables);
