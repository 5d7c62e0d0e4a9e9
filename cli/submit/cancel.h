/* What Ctrl-C shares with `cancel`. */
#pragma once

#include "cli/cli.h"

/* Of a pipeline's jobs, oldest first, cancels those that have not ended, and adds to *count. */
bool cancel_steps(struct cli *cli, const char *id, const json_t *jobs, int64_t *count,
                  struct error *err);
