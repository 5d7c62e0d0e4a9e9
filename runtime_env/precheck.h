/* What a client can tell about an environment's files before it submits them. */
#pragma once

#include "job/spec.h"

/* `folder` is where the job will start. Refuses a file that is missing or malformed, adds a
 * sentence to `warnings` for each line that is likely to fail on a node, and adds to `needed` the
 * real path of each file and folder that has to be packed. */
bool environment_precheck(const struct runtime_env *runtime_env, const char *folder,
                          struct strings *warnings, struct strings *needed, struct error *err);
