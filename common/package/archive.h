/* Checking and unpacking packages: zip, tar, and tar under gzip, zstd, xz or bzip2. */
#pragma once

#include "base/error.h"

struct package_limits {
    int64_t unpacked_size, entries; /* 0: no limit. */
};

/* Reads the whole file, from its start, and refuses whatever package_unpack would: a corrupt or
 * cut-off archive, an entry that would land outside (ERROR_INVALID), or one past the limits
 * (ERROR_TOO_LARGE). Safe from any thread. */
bool package_check(int fd, const struct package_limits *limits, struct error *err);

/* Unpacks into `folder`, which exists and is empty. *sole_folder becomes the name of the one
 * folder that wraps everything, or NULL. */
bool package_unpack(int fd, const char *folder, char **sole_folder, struct error *err);
