/* Keeps a job from changing cached environments, by overlay mounts in its own mount namespace. */
#pragma once

#include <sys/types.h>

#include "base/string_list.h"

struct env_overlay {
    const char *cache;      /* The account's cache; nothing outside it is ever mounted. */
    struct strings folders; /* Relative to it. */
    const char *layers;     /* Where the job's changes go instead. */
    uid_t owner;
};

/* Moves the calling process into a mount namespace (and without root, a user namespace) in which
 * each folder is an overlay, or else read-only. After a failure the process is of no use. */
bool env_overlay_enter(const struct env_overlay *overlay);
/* Tearing the namespace down takes milliseconds, which would delay reaping its last process. This
 * holds it open, if the process still has it, until the caller exits. */
void env_overlay_keep_until_exit(pid_t pid);
