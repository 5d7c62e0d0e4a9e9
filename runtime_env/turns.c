#include "runtime_env/turns.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "runtime_env/masking.h"

bool turn_take(const char *cache_dir, const char *name, const char *note, struct turn *turn,
               struct error *err) {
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
        /* The last holder removed the file; whoever makes it again is next. */
        struct stat locked, named;
        if (fstat(fd, &locked) == 0 && stat(path, &named) == 0 && locked.st_ino == named.st_ino) {
            *turn = (struct turn){TAKE(path), fd};
            fd = -1;
            return true;
        }
    }
}

void turn_end(struct turn *turn) {
    if (!turn->path)
        return;
    unlink(turn->path);
    close(turn->fd);
    free(TAKE(turn->path));
}
