/* The worker's --dir. Other accounts may pass through its folders, but list none of them. */
#pragma once

#include "base/error.h"

struct home {
    char *path; /* Without links, as are the others. */
    char *runs, *spares, *cache, *bin, *wake_path, *keeper_log;
    char *checkpoints;
    char *identity;
    int lock;
    int wake; /* The pipe that keepers write to. */
};

/* Makes what is missing, and fails if another worker has the folder. NULL gives the defaults. */
bool home_open(const char *path, const char *checkpoint_root, struct home *out, struct error *err);
