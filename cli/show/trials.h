/* A sweep's trials, as `status` shows them. */
#pragma once

#include "cli/cli.h"

/* Whether --sort, --state, --limit or --all was given. */
bool trials_are_asked_for(const struct list_options *options);
/* The page of jobs that those flags choose. */
bool trials_fetch(struct cli *cli, const json_t *sweep, json_t **page, struct error *err);
void trials_print(const struct cli *cli, const json_t *sweep, const json_t *page);
