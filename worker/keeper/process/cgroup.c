#include "keeper/process/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/files.h"
#include "base/proc.h"

bool cgroup_create(const char *folder, int64_t memory_limit, struct error *err) {
    if (mkdir(folder, 0755) != 0)
        return fail_errno(err, "Cannot make the cgroup %s", folder);
    OWNED(drop_memory) char *limit = xasprintf("%lld", (long long)memory_limit);
    if (!cgroup_write(folder, "memory.max", limit)) {
        error_set_errno(err, "Cannot set memory.max in %s", folder);
        rmdir(folder);
        return false;
    }
    /* Disable swap, and OOM-kill the whole group, where the kernel can. */
    cgroup_write(folder, "memory.swap.max", "0");
    cgroup_write(folder, "memory.oom.group", "1");
    return true;
}

bool cgroup_enter(const char *folder) {
    return cgroup_write(folder, "cgroup.procs", "0");
}

void cgroup_kill(const char *folder) {
    cgroup_write(folder, "cgroup.kill", "1");
}

bool cgroup_ran_out_of_memory(const char *folder) {
    OWNED(drop_memory) char *events = cgroup_read(folder, "memory.events");
    return events && proc_number(events, "\noom_kill ") > 0;
}
