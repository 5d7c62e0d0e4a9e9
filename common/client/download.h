/* Fetching a file from any https URL, with no token of ours. */
#pragma once

#include "base/error.h"

struct download {
    const char *url;
    const char *ca_file; /* Or NULL for the system's. */
    int64_t limit;       /* In bytes. */
};

/* Replaces the content of `fd`. Follows redirects, to https only. ERROR_UNAVAILABLE where another
 * try may help. */
bool client_download(const struct download *download, int fd, struct error *err);
