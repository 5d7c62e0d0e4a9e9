/* The JOB of a command line. */
#pragma once

#include "cli/cli.h"

/* The id of the job that a user means by an id, the start of one, a name, or SWEEP/7. */
bool find_job(struct cli *cli, const char *word, char **id, struct error *err);
/* A whole id, or as much of its start as the CLI shows. */
bool looks_like_an_id(const char *word);
