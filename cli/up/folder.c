#include "cli/up/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

pid_t up_folder_holder(int lock) {
    struct flock query = {.l_type = F_WRLCK};
    if (fcntl(lock, F_GETLK, &query) != 0 || query.l_type == F_UNLCK)
        return 0;
    return query.l_pid > 0 ? query.l_pid : -1;
}

/* Any other error is of a file system that has no locks. */
bool up_folder_lock(int lock) {
    return fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

static bool is_empty(const char *dir) {
    OWNED(drop_fd) int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && folder_is_empty(fd);
}

bool up_folder_open(const char *dir, int *lock, struct error *err) {
    OWNED(drop_memory) char *parent = path_parent(dir);
    OWNED(drop_memory) char *logs = path_join(dir, "logs");
    OWNED(drop_memory) char *lock_path = path_join(dir, "lock");
    /* As root, PostgreSQL's account must pass through, whatever the umask; all inside is private.
     */
    mode_t mask = umask(022);
    bool made = folder_make(parent, 0755, err) && folder_make(dir, 0700, err);
    umask(mask);
    struct stat status;
    if (made && geteuid() == 0 && is_empty(dir) && stat(dir, &status) == 0)
        chmod(dir, status.st_mode | 0111);
    made = made && folder_make(logs, 0700, err);
    if (made && (*lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        made = fail_errno(err, "Cannot open %s", lock_path);
    return made || fail_prefix(err, "Choose a --dir that you can write to. ");
}
