/* Taking turns with the other setups on a node. A turn ends with its process, however that dies. */
#pragma once

#include "base/error.h"

struct turn {
    char *path; /* NULL while it is not ours. */
    int fd;
};

/* Waits for the turn called `name`; if it has to, it writes `note` (or NULL) in the setup log. */
bool turn_take(const char *cache_dir, const char *name, const char *note, struct turn *turn,
               struct error *err);
void turn_end(struct turn *turn);
