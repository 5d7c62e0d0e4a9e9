/* Jobs on this machine that a worker started from another folder. */
#pragma once

#include "base/string_list.h"
#include "worker/node/state_dir.h"

/* Adds the identities of those folders. Fails if `dir` is a copy of one, or was moved from there:
 * this worker would take their runs for its own, and for dead. */
bool neighbours_find(const struct state_dir *dir, struct strings *identities, struct error *err);
