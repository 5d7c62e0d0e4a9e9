/* A pool of ended runs' folders, for later runs of the same account. Making and removing a run's
 * five folders costs more than starting its command, and renaming them next to nothing. */
#pragma once

#include "worker/runs/runs.h"

struct spare {
    char *path;
    uid_t account;
};

/* Empties the run's folders and keeps them; false if they are yet to be removed. Without the lock.
 */
bool spare_folders_keep(struct worker *worker, const struct run *run);
/* Moves one to where the run's folder belongs; false if there is none. With the lock. */
bool spare_folders_take(struct worker *worker, const struct run *run);
