/* Which rule of a working dir's own ignore files would have kept a path from being packed. */
#pragma once

#include <sys/types.h>

/* As package_ignoring_rule, which we must not call: it follows symlinks and may run git, and the
 * keeper may be root. */
char *ignored_by_rule(int root, const char *path, uid_t owner);
