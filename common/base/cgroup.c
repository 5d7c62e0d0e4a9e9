#include "base/cgroup.h"

#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/units.h"

char *cgroup_read(const char *folder, const char *file) {
    OWNED(drop_memory) char *path = path_join(folder, file);
    OWNED(buffer_clear) struct buffer text = {0};
    struct error ignored;
    return file_read(path, MIB, &text, &ignored) ? buffer_take(&text) : NULL;
}

bool cgroup_write(const char *folder, const char *file, const char *value) {
    OWNED(drop_memory) char *path = path_join(folder, file);
    /* The kernel creates no file here; O_CREAT lets a plain folder stand in for a cgroup. */
    OWNED(drop_fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    return fd >= 0 && write_all(fd, value, strlen(value));
}
