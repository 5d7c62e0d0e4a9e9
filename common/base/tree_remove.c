/* Removing a tree that a job made, and may still be changing. One descriptor is open at a time,
 * so depth is no limit; each step back up checks that it arrived where it came from. */
#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/string_list.h"

struct level {
    ino_t inode;
    struct strings folders; /* Those before `next` have been entered. */
    size_t next;
};

struct removal {
    int fd; /* The folder of the last level. */
    dev_t device;
    struct level *levels;
    size_t depth, capacity;
    int first_errno;
};

static void note_failure(struct removal *removal) {
    if (errno != ENOENT && !removal->first_errno)
        removal->first_errno = errno;
}

static int open_folder(int parent, const char *name) {
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    if (fd < 0 && errno == EACCES && fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0)
        fd = openat(parent, name, flags);
    return fd;
}

static void remove_files(struct removal *removal, struct strings *folders) {
    OWNED(drop_fd) int copy = fcntl(removal->fd, F_DUPFD_CLOEXEC, 0);
    OWNED(drop_listing) DIR *listing = copy < 0 ? NULL : fdopendir(copy);
    if (!listing) {
        note_failure(removal);
        return;
    }
    copy = -1;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (entry->d_type != DT_DIR && unlinkat(removal->fd, name, 0) == 0)
            continue;
        if (entry->d_type == DT_DIR || errno == EISDIR)
            strings_add(folders, name);
        else
            note_failure(removal);
    }
}

/* A bind mount from the same disk has the same device. Linux before 5.8 does not say. */
static bool is_mount_point(int fd) {
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static void enter(struct removal *removal, const char *name) {
    OWNED(drop_fd) int fd = open_folder(removal->fd, name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        bool no_folder = errno == ENOTDIR || errno == ELOOP;
        if (!no_folder || unlinkat(removal->fd, name, 0) < 0)
            note_failure(removal);
        return;
    }
    if (is_mount_point(fd) || (removal->depth && status.st_dev != removal->device)) {
        errno = EBUSY; /* What is mounted inside the tree, such as a data set, is not part of it. */
        note_failure(removal);
        return;
    }
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        fchmod(fd, S_IRWXU);
    drop_fd(&removal->fd);
    removal->fd = fd;
    fd = -1;
    removal->device = status.st_dev;
    struct level *level = removal->depth < removal->capacity
                              ? &removal->levels[removal->depth]
                              : APPEND(removal->levels, removal->capacity);
    removal->depth++;
    *level = (struct level){.inode = status.st_ino};
    remove_files(removal, &level->folders);
}

/* Goes up from an emptied folder and removes it. */
static bool leave(struct removal *removal) {
    strings_clear(&removal->levels[--removal->depth].folders);
    if (!removal->depth)
        return true;
    const struct level *level = &removal->levels[removal->depth - 1];
    int parent = open_folder(removal->fd, "..");
    drop_fd(&removal->fd);
    removal->fd = parent;
    struct stat status;
    if (parent < 0 || fstat(parent, &status) < 0 || status.st_ino != level->inode ||
        status.st_dev != removal->device) {
        errno = EBUSY;
        note_failure(removal);
        return false;
    }
    if (unlinkat(parent, level->folders.items[level->next - 1], AT_REMOVEDIR) < 0)
        note_failure(removal);
    return true;
}

bool tree_remove(const char *path, struct error *err) {
    /* A trailing slash would make the kernel follow a link. */
    OWNED(drop_memory) char *top = xstrdup(path);
    for (size_t size = strlen(top); size > 1 && top[size - 1] == '/'; size--)
        top[size - 1] = '\0';
    if (rmdir(top) == 0 || errno == ENOENT)
        return true;

    struct removal removal = {.fd = AT_FDCWD};
    enter(&removal, top);
    while (removal.depth) {
        struct level *level = &removal.levels[removal.depth - 1];
        if (level->next < level->folders.count)
            enter(&removal, level->folders.items[level->next++]);
        else if (!leave(&removal))
            break;
    }
    while (removal.depth)
        strings_clear(&removal.levels[--removal.depth].folders);
    free(removal.levels);
    drop_fd(&removal.fd);

    if (rmdir(top) == 0 || errno == ENOENT)
        return true;
    if (removal.first_errno)
        errno = removal.first_errno;
    return fail_errno(err, "Cannot remove %s", path);
}
