/* One output on its way to the user's disk. A job chose its path, so it never leaves the folder
 * or passes through a link. It gets its name only once its SHA-256 is right; until then it is a
 * hidden file, from which an interrupted download goes on. */
#pragma once

#include "cli/cli.h"
#include "cli/terminal/status_line.h"

struct download {
    struct cli *cli;
    const char *job_id, *dir;
    int root; /* `dir`, open. */
    struct progress progress;
    int64_t done; /* Bytes, in the files that are complete. */
};

/* Fails if the path is unsafe or, without --force, if something else has its name. */
bool output_file_check(const struct download *download, const json_t *output, bool *is_there,
                       struct error *err);
bool output_file_fetch(struct download *download, const json_t *output, struct error *err);
