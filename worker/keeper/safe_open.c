#include "keeper/safe_open.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/string_list.h"
#include "base/text.h"

#define MAX_ENTRIES_SEARCHED 50000

int safe_open(int root, const char *relative, int flags, uid_t owner) {
    OWNED(strings_clear) struct strings parts = {0};
    strings_split(&parts, relative, '/');
    if (relative[0] == '/' || strings_contain(&parts, ".."))
        return -1;
    int fd = -1;
    for (size_t i = 0; i < parts.count; i++) {
        OWNED(drop_fd) int parent = fd;
        /* O_NONBLOCK, since opening a FIFO would wait for a writer. */
        fd = openat(i == 0 ? root : parent, *parts.items[i] ? parts.items[i] : ".",
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC |
                        (i + 1 < parts.count ? O_DIRECTORY : flags));
        if (fd < 0)
            return -1;
    }
    struct stat file;
    if (fd < 0 || (fstat(fd, &file) == 0 && file.st_uid == owner &&
                   ((flags & O_DIRECTORY) || S_ISREG(file.st_mode))))
        return fd;
    close(fd);
    return -1;
}

bool safe_read(int root, const char *relative, uid_t owner, size_t limit, struct buffer *out,
               mode_t *mode) {
    OWNED(drop_fd) int fd = safe_open(root, relative, 0, owner);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return false;
    char block[4096];
    for (ssize_t got; (got = read(fd, block, limit < sizeof block ? limit : sizeof block)) > 0;) {
        buffer_add(out, block, (size_t)got);
        limit -= (size_t)got;
    }
    if (mode)
        *mode = file.st_mode;
    return true;
}

char *safe_find(int root, const char *name, uid_t owner) {
    OWNED(strings_clear) struct strings folders = {0}; /* Each empty, or ending in a slash. */
    strings_add(&folders, "");
    char *found = NULL;
    int budget = MAX_ENTRIES_SEARCHED;
    for (size_t i = 0; i < folders.count && !found && budget > 0; i++) {
        int fd = safe_open(root, folders.items[i], O_DIRECTORY, owner);
        OWNED(drop_listing) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
        if (!listing)
            continue;
        for (struct dirent *entry; !found && budget-- > 0 && (entry = readdir(listing));) {
            if (text_equal(entry->d_name, name))
                found = xasprintf("%s%s", folders.items[i], name);
            else if (entry->d_name[0] != '.' &&
                     (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
                strings_addf(&folders, "%s%s/", folders.items[i], entry->d_name);
        }
    }
    return found;
}

const char *relative_path(const char *folder, const char *path) {
    if (!folder || !path || !path_lies_in(path, folder))
        return NULL;
    const char *rest = path + strlen(folder);
    return rest + (*rest == '/');
}
