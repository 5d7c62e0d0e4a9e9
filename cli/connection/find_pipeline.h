/* To the server, a pipeline is only the jobs whose metadata has its id. */
#pragma once

#include "cli/cli.h"

#define PIPELINE_TAG "pipeline"
#define PIPELINE_NAME_TAG "pipeline_name"

/* "pipeline-3f2a9c1b7d04": random, or the same for the same key, which may be NULL. */
char *pipeline_id_make(const char *idempotency_key);
bool pipeline_id_is_valid(const char *word);
/* An array of its jobs and their reruns, oldest first. So each comes after those it waits for. */
bool find_pipeline(struct cli *cli, const char *id, json_t **jobs, struct error *err);
