/* A run's own cgroup (version 2), through which the kernel enforces its memory limit. */
#pragma once

#include "base/error.h"

bool cgroup_create(const char *folder, int64_t cpus, int64_t memory_limit, struct error *err);
/* Moves the calling process into it. */
bool cgroup_enter(const char *folder);
/* Kills all its processes at once, where the kernel can (5.14). */
void cgroup_kill(const char *folder);
enum oom_kill { OOM_NONE, OOM_AT_LIMIT, OOM_OF_NODE };
enum oom_kill cgroup_oom_kill(const char *folder);
