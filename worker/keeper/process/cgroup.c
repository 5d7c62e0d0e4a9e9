#include "keeper/process/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/files.h"
#include "base/proc.h"

/* The kernel's default, and its greatest. */
#define WEIGHT_OF_A_CPU 100
#define MAX_WEIGHT 10000

bool cgroup_create(const char *folder, int64_t cpus, int64_t memory_limit, struct error *err) {
    if (mkdir(folder, 0755) != 0)
        return fail_errno(err, "Cannot make the cgroup %s", folder);
    int64_t weight = min_i64(max_i64(cpus * WEIGHT_OF_A_CPU / WHOLE, 1), MAX_WEIGHT);
    OWNED(drop_memory) char *share = xasprintf("%d", (int)weight);
    cgroup_write(folder, "cpu.weight", share); /* Where that controller is delegated. */
    /* Out of memory, all of it dies. Else `python train.py | tee log` would exit with 0. */
    cgroup_write(folder, "memory.oom.group", "1");
    if (!memory_limit)
        return true;
    OWNED(drop_memory) char *limit = xasprintf("%lld", (long long)memory_limit);
    if (!cgroup_write(folder, "memory.max", limit)) {
        error_set_errno(err, "Cannot set memory.max in %s", folder);
        rmdir(folder);
        return false;
    }
    cgroup_write(folder, "memory.swap.max", "0"); /* Where the kernel counts swap. */
    return true;
}

bool cgroup_enter(const char *folder) {
    return cgroup_write(folder, "cgroup.procs", "0");
}

void cgroup_kill(const char *folder) {
    cgroup_write(folder, "cgroup.kill", "1");
}

enum oom_kill cgroup_oom_kill(const char *folder) {
    OWNED(drop_memory) char *events = cgroup_read(folder, "memory.events");
    if (!events || proc_number(events, "\noom_kill ") == 0)
        return OOM_NONE;
    return proc_number(events, "\noom ") > 0 ? OOM_AT_LIMIT : OOM_OF_NODE;
}
