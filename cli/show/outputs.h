/* The files that a job left. */
#pragma once

#include "cli/cli.h"

/* The first few names and the command that fetches them; "" if there are none. */
char *outputs_describe(struct cli *cli, const json_t *job);
