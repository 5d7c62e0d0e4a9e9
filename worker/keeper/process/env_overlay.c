#include "keeper/process/env_overlay.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "keeper/safe_open.h"

/* Mounts name their folders by descriptor, so that no symlink can be swapped in after the check. */
static struct short_text path_of(int fd) {
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

static bool write_setting(const char *path, const char *value) {
    OWNED(drop_fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, value, strlen(value));
}

static bool enter_user_namespace(void) {
    OWNED(drop_memory) char *user = xasprintf("%u %u 1", geteuid(), geteuid());
    OWNED(drop_memory) char *group = xasprintf("%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

static int make_layer(const struct env_overlay *overlay, const char *kind, size_t index) {
    OWNED(drop_memory) char *path = xasprintf("%s/%s-%zu", overlay->layers, kind, index);
    return mkdir(path, 0700) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

static bool mount_overlay(const struct env_overlay *overlay, size_t index, int folder) {
    OWNED(drop_fd) int upper = make_layer(overlay, "upper", index);
    OWNED(drop_fd) int work = make_layer(overlay, "work", index);
    struct stat lower;
    if (upper < 0 || work < 0 || fstat(folder, &lower) != 0 ||
        fchown(upper, lower.st_uid, lower.st_gid) != 0 || fchmod(upper, lower.st_mode & 0777) != 0)
        return false;
    /* Without "volatile" (Linux 5.10), the end of every job would sync the whole disk. */
    OWNED(drop_memory)
    char *options =
        xasprintf("lowerdir=%s,upperdir=%s,workdir=%s,volatile%s", path_of(folder).text,
                  path_of(upper).text, path_of(work).text, geteuid() == 0 ? "" : ",userxattr");
    return mount("jobsubmit", path_of(folder).text, "overlay", MS_NOSUID | MS_NODEV, options) == 0;
}

static bool mount_read_only(const struct env_overlay *overlay, size_t index, int cache,
                            int folder) {
    if (mount(path_of(folder).text, path_of(folder).text, NULL, MS_BIND, NULL) != 0)
        return false;
    OWNED(drop_fd)
    int mounted = safe_open(cache, overlay->folders.items[index], O_DIRECTORY, overlay->owner);
    struct statvfs disk;
    if (mounted < 0 || fstatvfs(mounted, &disk) != 0)
        return false;
    /* A user namespace may add restrictions to a mount, but must repeat those that it has. */
    unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV |
                          (disk.f_flag & ST_NOEXEC ? MS_NOEXEC : 0);
    return mount(NULL, path_of(mounted).text, NULL, flags, NULL) == 0;
}

bool env_overlay_enter(const struct env_overlay *overlay) {
    if (geteuid() == 0 ? unshare(CLONE_NEWNS) != 0 : !enter_user_namespace())
        return false;
    /* The node's later mounts, such as automounted homes, still reach the job; ours stay here. */
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0 || mkdir(overlay->layers, 0700) != 0)
        return false;
    OWNED(drop_fd) int cache = open(overlay->cache, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < overlay->folders.count; i++) {
        OWNED(drop_fd)
        int folder = safe_open(cache, overlay->folders.items[i], O_DIRECTORY, overlay->owner);
        if (folder < 0 ||
            !(mount_overlay(overlay, i, folder) || mount_read_only(overlay, i, cache, folder)))
            return false;
    }
    return true;
}

void env_overlay_keep_until_exit(pid_t pid) {
    OWNED(drop_memory) char *path = xasprintf("/proc/%d/ns/mnt", pid);
    open(path, O_RDONLY | O_CLOEXEC);
}
