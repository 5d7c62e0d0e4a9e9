#include "worker/runs/orphans.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/files.h"

static bool has_variables(pid_t pid, const json_t *names) {
    OWNED(drop_memory) char *path = xasprintf("/proc/%d/environ", pid);
    OWNED(buffer_clear) struct buffer environment = {0};
    struct error ignored;
    buffer_add_byte(&environment, '\0');
    if (json_object_size(names) == 0 || !file_read(path, 16 * MIB, &environment, &ignored))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)names, name, value) {
        OWNED(buffer_clear) struct buffer entry = {0};
        buffer_add_byte(&entry, '\0');
        buffer_printf(&entry, "%s=%s", name, json_is_string(value) ? json_string_value(value) : "");
        if (!memmem(environment.data, environment.size, entry.data, entry.size + 1))
            return false;
    }
    return true;
}

static bool was_sampled(const struct process_tree *tree, const struct proc_stat *process) {
    for (size_t i = 0; i < tree->member_count; i++) {
        const struct proc_stat *member = &tree->members[i].stat;
        if (member->pid == process->pid && member->start == process->start)
            return true;
    }
    return false;
}

static bool has_parent_among(const struct proc_stat *process, const struct proc_stat *orphans,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        if (orphans[i].pid == process->parent)
            return true;
    return false;
}

bool orphans_kill(const struct run *run) {
    const char *cgroup = run->start.cgroup;
    if (cgroup)
        cgroup_write(cgroup, "cgroup.kill", "1");
    OWNED(drop_memory) struct proc_stat *all = NULL;
    size_t count = proc_descendants(0, NULL, 0, &all), found = 0;
    /* All are found before any is killed, since a dead parent no longer marks its children. */
    for (size_t i = 0; i < count; i++)
        if (all[i].state != 'Z' && all[i].pid != getpid() &&
            (was_sampled(&run->sampling.tree, &all[i]) || has_parent_among(&all[i], all, found) ||
             has_variables(all[i].pid, run->start.names)))
            all[found++] = all[i];
    for (size_t i = 0; i < found; i++)
        kill(all[i].pid, SIGKILL);
    return found == 0;
}
