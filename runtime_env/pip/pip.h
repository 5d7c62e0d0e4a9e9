/* Installing Python packages: with uv where it means the same as pip, else with pip. */
#pragma once

#include "runtime_env/build.h"

/* Makes the build's prefix a virtual environment. */
bool pip_make_venv(const struct build *build, struct error *err);
/* Puts pip there, if it is not yet. */
bool pip_seed(const struct build *build, struct error *err);
/* Whether an installed package is one that came with the node's Python. */
bool pip_is_seed(const struct build *build, const json_t *package);
bool pip_install(const struct build *build, struct error *err);

/* Local projects, each with "name", "path" and "editable", and without their dependencies. */
bool pip_uninstall_projects(const struct build *build, const json_t *projects, struct error *err);
bool pip_install_project(const struct build *build, const json_t *project, const char *layer,
                         struct error *err);
