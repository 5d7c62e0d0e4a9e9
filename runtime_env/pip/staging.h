/* Installers read requirements from disk, and refuse some encodings that we accept. While one runs,
 * clean copies stand in for the files; the job then finds them as it sent them. */
#pragma once

#include "runtime_env/pip/requirements.h"

struct staging {
    struct strings paths;
};

/* With `locked`, a lock's packages, git URLs are also pinned to their commits. */
bool staging_apply(struct staging *staging, const struct requirements *scan, const json_t *locked,
                   const char *work_dir, struct error *err);
void staging_undo(struct staging *staging);
