/* The CPUs and memory that this process may use, and its cgroup. `root` is "" but in tests, where
 * it is a folder that stands in for / with its proc and sys. */
#pragma once

#include "base/error.h"

struct capacity {
    int64_t amount;
    char source[256]; /* What set it, for the log. */
};

/* Thousandths: the least of the affinity mask and every cgroup quota above us. Never 0. */
struct capacity machine_cpus(const char *root);
struct capacity machine_memory(const char *root);

/* Our cgroup v2 folder if it was delegated to us, with this process moved into a leaf of it, since
 * a cgroup with controllers for its children may hold no process itself. Else NULL. */
char *machine_claim_cgroup(const char *root);
/* Turns the memory controller on for the folder's children. */
bool machine_enable_cgroup(const char *folder, struct error *err);
