#include "worker/node/machine.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/files.h"
#include "base/proc.h"
#include "base/string_list.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_CPUS 8192
#define OUR_LEAF "worker"

static bool list_has(const char *list, char separator, const char *word) {
    OWNED(strings_clear) struct strings words = {0};
    strings_split(&words, list, separator);
    return strings_contain(&words, word);
}

/* Adds our own cgroup's folder and then those above it; `controller` is "" for version 2. In a
 * container only the last may exist, since the mount there starts at our own. */
static void list_cgroups(const char *root, const char *controller, struct strings *out) {
    OWNED(drop_memory) char *self = xasprintf("%s/proc/self", root);
    OWNED(drop_memory) char *text = cgroup_read(self, "cgroup");
    OWNED(strings_clear) struct strings lines = {0};
    strings_split(&lines, text ? text : "", '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *controllers = strchr(lines.items[i], ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        if (!list_has(controllers, ',', controller))
            continue;
        if (text_equal(path, "/"))
            *path = '\0';
        for (char *cut = path + strlen(path); cut; cut = strrchr(path, '/')) {
            *cut = '\0';
            strings_addf(out, "%s/sys/fs/cgroup%s%s%s", root, *controller ? "/" : "", controller,
                         path);
        }
    }
}

/* Its first number, which is 0 for "max" or no file; and in *second the next. */
static int64_t read_number(const char *folder, const char *file, int64_t *second) {
    OWNED(drop_memory) char *text = cgroup_read(folder, file);
    char *rest = NULL;
    int64_t first = text ? strtoll(text, &rest, 10) : 0;
    if (second)
        *second = rest ? strtoll(rest, NULL, 10) : 0;
    return first;
}

static void lower_to(struct capacity *capacity, int64_t amount, const char *folder,
                     const char *file) {
    if (amount <= 0 || amount >= capacity->amount)
        return;
    capacity->amount = amount;
    snprintf(capacity->source, sizeof capacity->source, "%s/%s", folder, file);
}

static int64_t share_of(int64_t quota, int64_t period) {
    if (quota <= 0 || period <= 0 || quota > INT64_MAX / WHOLE)
        return 0;
    return max_i64(quota * WHOLE / period, 1);
}

static int64_t affinity_count(void) {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof sets, sets) != 0)
        return max_i64(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return CPU_COUNT_S(sizeof sets, sets);
}

struct capacity machine_cpus(const char *root) {
    struct capacity cpus = {affinity_count() * WHOLE, "the affinity mask"};
    OWNED(strings_clear) struct strings folders = {0};
    list_cgroups(root, "", &folders);
    list_cgroups(root, "cpu", &folders);
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        int64_t period, quota = read_number(folder, "cpu.max", &period);
        lower_to(&cpus, share_of(quota, period), folder, "cpu.max");
        quota = read_number(folder, "cpu.cfs_quota_us", NULL);
        period = read_number(folder, "cpu.cfs_period_us", NULL);
        lower_to(&cpus, share_of(quota, period), folder, "cpu.cfs_quota_us");
    }
    return cpus;
}

struct capacity machine_memory(const char *root) {
    struct capacity memory = {sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), "the machine"};
    OWNED(strings_clear) struct strings folders = {0};
    list_cgroups(root, "", &folders);
    list_cgroups(root, "memory", &folders);
    const char *files[] = {"memory.max", "memory.limit_in_bytes"};
    for (size_t i = 0; i < folders.count; i++)
        for (size_t j = 0; j < COUNT_OF(files); j++)
            lower_to(&memory, read_number(folders.items[i], files[j], NULL), folders.items[i],
                     files[j]);
    return memory;
}

bool machine_enable_cgroup(const char *folder, struct error *err) {
    OWNED(drop_memory) char *controllers = cgroup_read(folder, "cgroup.controllers");
    if (!controllers || !list_has(text_trim(controllers), ' ', "memory"))
        return fail(err, ERROR_INVALID, "%s is no cgroup v2 folder with the memory controller.",
                    folder);
    /* Both or neither. While a process is in it, the kernel refuses memory but takes cpu alone,
     * after which no process can enter a cgroup below it. */
    bool has_cpu = list_has(text_trim(controllers), ' ', "cpu");
    if (!cgroup_write(folder, "cgroup.subtree_control", has_cpu ? "+cpu +memory" : "+memory"))
        return fail_errno(err, "Cannot turn the memory controller on in %s", folder);
    return true;
}

/* Root can write to any cgroup, so check the extended attribute that systemd sets on delegation. */
static bool is_delegated(const char *folder) {
    struct stat status;
    if (geteuid() != 0)
        return stat(folder, &status) == 0 && status.st_uid == geteuid();
    return getxattr(folder, "trusted.delegate", NULL, 0) > 0 ||
           getxattr(folder, "user.delegate", NULL, 0) > 0;
}

char *machine_claim_cgroup(const char *root) {
    OWNED(strings_clear) struct strings folders = {0};
    list_cgroups(root, "", &folders);
    bool in_leaf = folders.count > 1 && text_equal(path_name(folders.items[0]), OUR_LEAF);
    if (folders.count == 0 || !is_delegated(folders.items[in_leaf]))
        return NULL;
    const char *folder = folders.items[in_leaf];
    OWNED(drop_memory) char *leaf = path_join(folder, OUR_LEAF);
    struct error ignored;
    if (!in_leaf && !(folder_make(leaf, 0755, &ignored) && cgroup_write(leaf, "cgroup.procs", "0")))
        return NULL;
    if (machine_enable_cgroup(folder, &ignored))
        return xstrdup(folder);
    if (!in_leaf && cgroup_write(folder, "cgroup.procs", "0"))
        rmdir(leaf);
    return NULL;
}
