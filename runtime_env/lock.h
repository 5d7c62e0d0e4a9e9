/* The packages of a lock: what an environment holds that another node must install too. */
#pragma once

#include "runtime_env/build.h"

/* `given` is what the new environment held before pip ran. */
json_t *lock_packages(const struct build *build, const json_t *given);
bool lock_packages_equal(const json_t *a, const json_t *b);
/* Whether `packages` has just that one. */
bool packages_contain(const json_t *packages, const json_t *package);
