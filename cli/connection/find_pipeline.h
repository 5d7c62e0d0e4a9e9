/* Reading the jobs of a pipeline. */
#pragma once

#include "cli/cli.h"
#include "job/pipeline_tags.h"

/* An array of its jobs and their reruns, oldest first. So each comes after those it waits for. */
bool find_pipeline(struct cli *cli, const char *id, json_t **jobs, struct error *err);
bool has_own_pipeline(struct cli *cli, const char *id, bool *out, struct error *err);
