#include "worker/runs/spare_folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "protocol/launch.h"
#include "protocol/record.h"

#define MAX_SPARES 128
/* On some file systems, a folder that once had many entries stays large and slow. */
#define MAX_FOLDER_SIZE (4 * KIB)

static uid_t account_of(const struct run *run) {
    return run->start.account ? (uid_t)run->start.account->uid : geteuid();
}

/* Extended attributes, such as a default ACL, would affect the next job's files. Security labels
 * are the system's own. */
static bool has_attributes(int fd) {
    char names[256];
    ssize_t size = flistxattr(fd, names, sizeof names);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1)
        if (!text_starts_with(names + at, "security."))
            return true;
    return size < 0;
}

static bool is_pristine(int fd, uid_t owner, mode_t mode) {
    struct stat folder;
    return fstat(fd, &folder) == 0 && folder.st_uid == owner && (folder.st_mode & 07777) == mode &&
           folder.st_size <= MAX_FOLDER_SIZE && !has_attributes(fd);
}

/* Truncate it for reuse: creating a file is slow where the file system skips recently freed inodes,
 * as ext4 without a journal does. */
static bool empty_record(int parent) {
    OWNED(drop_fd) int fd = openat(parent, RECORD_NAME, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct stat file;
    return fd >= 0 && fstat(fd, &file) == 0 && file.st_mode == (S_IFREG | 0600) &&
           file.st_nlink == 1 && !record_is_locked(fd) && ftruncate(fd, 0) == 0;
}

static bool make_reusable(int parent, const char *name, uid_t account) {
    if (text_equal(name, RECORD_NAME))
        return empty_record(parent);
    static const char *const kept[] = {RUN_WORK, RUN_OUTPUTS, RUN_SPARE_TEMPORARY,
                                       RUN_SPARE_CHECKPOINT};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        if (!text_equal(name, kept[i]))
            continue;
        OWNED(drop_fd)
        int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        return fd >= 0 && is_pristine(fd, account, 0700) && folder_is_empty(fd);
    }
    return false;
}

static bool remove_entry(const struct run *run, int folder, const char *name) {
    if (unlinkat(folder, name, 0) == 0)
        return true;
    OWNED(drop_memory) char *path = path_join(run->folder, name);
    struct error ignored;
    return tree_remove(path, &ignored);
}

/* Check the temporary folder only after moving it here, where the account cannot swap it. */
static bool clean(const struct run *run) {
    OWNED(drop_listing) DIR *listing = opendir(run->folder);
    int folder = listing ? dirfd(listing) : -1;
    const char *temporary = run->start.temporary;
    struct error ignored;
    if (!listing || !temporary || !is_pristine(folder, geteuid(), 0711) ||
        faccessat(folder, RUN_KEPT, F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
        (renameat(AT_FDCWD, temporary, folder, RUN_SPARE_TEMPORARY) != 0 &&
         !tree_remove(temporary, &ignored)))
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!text_equal(name, ".") && !text_equal(name, "..") &&
            !make_reusable(folder, name, account_of(run)) && !remove_entry(run, folder, name))
            return false;
    }
    return true;
}

static char *remove_spare(struct worker *worker, size_t index) {
    struct spare *spare = &worker->spares[index];
    char *path = spare->path;
    memmove(spare, spare + 1, (--worker->spare_count - index) * sizeof *spare);
    return path;
}

/* Returns the path of the one that it has replaced, if any. */
static char *add_spare(struct worker *worker, struct spare spare) {
    HOLD_LOCK(worker);
    if (!worker->spares)
        worker->spares = xcalloc(MAX_SPARES, sizeof *worker->spares);
    char *oldest = worker->spare_count == MAX_SPARES ? remove_spare(worker, 0) : NULL;
    worker->spares[worker->spare_count++] = spare;
    return oldest;
}

bool spare_folders_keep(struct worker *worker, const struct run *run) {
    OWNED(drop_memory)
    char *path = path_join(worker->node->state_dir.spares, path_name(run->folder));
    if (!run->running || !clean(run) || rename(run->folder, path) != 0)
        return false;
    OWNED(drop_memory)
    char *oldest = add_spare(worker, (struct spare){TAKE(path), account_of(run)});
    struct error ignored;
    if (oldest)
        tree_remove(oldest, &ignored);
    return true;
}

bool spare_folders_take(struct worker *worker, const struct run *run) {
    for (size_t i = worker->spare_count; i-- > 0;) {
        if (worker->spares[i].account != account_of(run))
            continue;
        OWNED(drop_memory) char *path = remove_spare(worker, i);
        return rename(path, run->folder) == 0;
    }
    return false;
}
