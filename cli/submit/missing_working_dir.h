/* Catching a forgotten -w before the job fails for want of its script. */
#pragma once

#include "cli/cli.h"

/* For a spec without a working dir: fails if its command names a file in the current folder. */
bool check_no_file_is_named(const struct cli *cli, const json_t *spec, struct error *err);
