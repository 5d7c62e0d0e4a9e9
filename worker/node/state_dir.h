/* The worker's state directory, --dir. Other accounts may traverse its folders, but list none. */
#pragma once

#include "base/error.h"

struct state_dir {
    char *path; /* Without symlinks, as are the others. */
    char *runs, *spares, *cache, *data, *bin, *wake_path, *keeper_log, *store_wait;
    char *checkpoints, *images;
    char *python;            /* For jobs' PYTHONPATH; NULL if it could not be written. */
    char *live;              /* See live_mark in protocol/setup_messages.h. */
    char *home;              /* Exists only inside a sandbox. */
    int64_t checkpoint_root; /* See checkpoint_root.h. */
    char *identity;
    char *place; /* Differs in a copy of the folder, on the same machine. */
    int lock;
    int wake; /* The pipe that keepers write to. */
};

/* Makes what is missing, and fails if another worker has the folder. NULL gives the defaults. */
bool state_dir_open(const char *path, const char *checkpoint_root, struct state_dir *out,
                    struct error *err);
