/* A pipeline is only the jobs whose metadata has its id. The Python client sets these tags too. */
#pragma once

#include "base/json.h"

#define PIPELINE_TAG "jobsubmit_pipeline"
#define PIPELINE_NAME_TAG "jobsubmit_pipeline_name"
/* "2/5". It tells which step a rerun is of, and whether any step is gone. */
#define PIPELINE_STEP_TAG "jobsubmit_step"

/* "pipeline-3f2a9c1b7d04": random, or the same for the same key, which may be NULL. */
char *pipeline_id_make(const char *idempotency_key);
bool pipeline_id_is_valid(const char *word);
/* Tags a batch's specs, in place of any tags that they have from elsewhere. `name` may be NULL. */
void pipeline_tag_specs(json_t *specs, const char *id, const char *name);
/* Of a job as replies have it; NULL if it has no such tag. */
const char *pipeline_tag_of(const json_t *job, const char *tag);
/* How many steps its pipeline was submitted with; 0 if it does not say. */
size_t pipeline_size_of(const json_t *job);
