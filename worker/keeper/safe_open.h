/* Opens files in folders that a job controls, while we have more rights than the job. No symlink is
 * followed, and only what the job's account owns is opened, so a hard link gains nothing either. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* A regular file, or with O_DIRECTORY in `flags` a folder, for reading; else -1. */
int safe_open(int root, const char *relative, int flags, uid_t owner);
/* Adds at most `limit` bytes from the start of a regular file. `mode` may be NULL. */
bool safe_read(int root, const char *relative, uid_t owner, size_t limit, struct buffer *out,
               mode_t *mode);
/* The relative path of the least deep entry of that name, or NULL. The search is bounded. */
char *safe_find(int root, const char *name, uid_t owner);
/* The part of `path` below `folder`, by their text alone: "" for the folder itself, or NULL. */
const char *relative_path(const char *folder, const char *path);
