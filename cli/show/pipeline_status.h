/* A whole pipeline in words. `jobs` is as in pipeline_outcome.h. */
#pragma once

#include "base/json.h"

/* On standard error: how it ended, why, and which steps never ran. */
void pipeline_report_end(const char *id, const json_t *jobs, bool quiet);
void print_pipeline_json(const char *id, const json_t *jobs);
