/* Named locks between the setups on a node, by flock(). One is released when its process dies. */
#pragma once

#include "base/error.h"

struct file_lock {
    char *path; /* NULL while it is not held. */
    int fd;
};

/* Takes the lock called `name`. If it has to wait, it writes `note` (or NULL) in the setup log. */
bool file_lock_acquire(const char *cache_dir, const char *name, const char *note,
                       struct file_lock *file_lock, struct error *err);
void file_lock_release(struct file_lock *file_lock);
