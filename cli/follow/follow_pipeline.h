/* Showing a pipeline's steps as they go. */
#pragma once

#include "cli/cli.h"

/* For `run`: follows the jobs that have just been submitted, and sets the exit status. */
bool follow_own_pipeline(struct cli *cli, const char *id, json_t *jobs, struct error *err);
/* For `logs -f`. */
bool follow_pipeline_logs(struct cli *cli, const char *id, struct error *err);
/* For `wait`: likewise sets the exit status. `give_up_at` is as in struct watch_set. */
bool await_pipeline(struct cli *cli, const char *id, int64_t give_up_at, struct error *err);
