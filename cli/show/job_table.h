/* Tables of jobs. */
#pragma once

#include "cli/cli.h"
#include "cli/terminal/table.h"

/* How many rows --limit and --all ask for; 0: all. */
bool job_table_limit(const struct list_options *options, int64_t *limit, struct error *err);
/* Adds a cell with the one thing most worth knowing about the job. */
void job_table_add_note(struct table *table, const json_t *job);
void job_table_print(const json_t *page);
