#include "runtime_env/cache/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "runtime_env/masking.h"

bool file_lock_acquire(const char *cache_dir, const char *name, const char *note,
                       struct file_lock *file_lock, struct error *err) {
    /* Release 0.1.0's name for it, since its builds may still be running. */
    OWNED(drop_memory) char *folder = path_join(cache_dir, "turns");
    OWNED(drop_memory) char *path = path_join(folder, name);
    if (!folder_make(folder, 0700, err))
        return false;
    for (;;) {
        OWNED(drop_fd) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0)
            return fail_errno(err, "Cannot open %s", path);
        if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
            if (note)
                setup_note("%s", TAKE(note));
            if (flock(fd, LOCK_EX) != 0)
                return fail_errno(err, "Cannot lock %s", path);
        }
        /* Retry if the last holder has unlinked the file that we locked. */
        struct stat locked, named;
        if (fstat(fd, &locked) == 0 && stat(path, &named) == 0 && locked.st_ino == named.st_ino) {
            *file_lock = (struct file_lock){TAKE(path), fd};
            fd = -1;
            return true;
        }
    }
}

void file_lock_release(struct file_lock *file_lock) {
    if (!file_lock->path)
        return;
    unlink(file_lock->path);
    close(file_lock->fd);
    free(TAKE(file_lock->path));
}
