/* The control files of a cgroup. */
#pragma once

#include "base/memory.h"

/* NULL if there is no such file. */
char *cgroup_read(const char *folder, const char *file);
/* Sets errno on failure. */
bool cgroup_write(const char *folder, const char *file, const char *value);
