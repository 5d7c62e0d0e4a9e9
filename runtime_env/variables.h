/* Sets of environment variables, as JSON objects of strings. */
#pragma once

#include "base/json.h"

void variable_set(json_t *variables, const char *name, const char *value);
/* Leaves a value that is there. */
void variable_default(json_t *variables, const char *name, const char *value);
/* Puts a folder first in a list such as PATH. */
void variable_prepend(json_t *variables, const char *name, const char *folder);
void variables_to_envp(const json_t *variables, struct strings *envp);

/* Replaces each ${NAME} that is set, as pip and conda do in their files, and adds to `named` every
 * name that it meets. */
char *variables_substitute(const char *text, const json_t *variables, struct strings *named);

/* For expand_env_vars: sets each of `templates` in `variables`, with $X and ${X} replaced by the
 * other variables and $$ by $. In a cycle, as in PATH=$PATH:/x, a name has its earlier value. */
bool variables_expand(json_t *variables, const json_t *templates, struct error *err);

/* Whether installers see a job's variable of this name without being asked to. */
bool variable_is_for_installers(const char *name);
