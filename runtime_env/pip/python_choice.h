/* Which of a node's Pythons an environment is made from. */
#pragma once

#include "runtime_env/environment.h"

/* One of the request's tools: runtime_env.python; else what a project's .python-version or
 * requires-python asks for, if the node has it; else the node's default. */
bool python_choose(const struct environment_request *request, const struct python_tool **python,
                   struct error *err);
/* Whether a full version meets specifiers such as ">=3.10,<3.13". */
bool python_satisfies(const char *version, const char *specifiers);
