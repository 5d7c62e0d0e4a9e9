/* Keeps a job from changing cached folders, through mounts that only the job sees. */
#pragma once

#include <sys/types.h>

#include "base/string_list.h"

struct shield {
    const char *cache;      /* The account's cache; nothing outside it is ever mounted. */
    struct strings folders; /* Relative to it. */
    const char *layers;     /* Where the job's changes go instead. */
    uid_t owner;
};

/* Moves the calling process into a mount namespace (and without root, a user namespace) in which
 * each folder is an overlay, or else read-only. After a failure the process is of no use. */
bool shield_enter(const struct shield *shield);
/* Taking the namespace down takes milliseconds, which its last process would spend before it could
 * be reaped. This keeps it, if the process still has it, until the caller itself exits. */
void shield_keep_until_exit(pid_t pid);
