/* Why a sweep failed: its trials' failures, grouped by cause. */
#pragma once

#include <stdio.h>

#include "cli/cli.h"

/* The groups of a sweep's failed trials, the largest first; for any other job, print_failure. */
void print_failure_or_groups(struct cli *cli, FILE *out, const json_t *job, bool with_log);
