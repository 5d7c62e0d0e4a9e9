/* Showing a job's output until it ends. */
#pragma once

#include "cli/cli.h"

/* For `run`: follows the job that has just been submitted, and sets the exit status. */
bool follow_own_job(struct cli *cli, json_t *job, struct error *err);
/* For `logs -f`. */
bool follow_logs(struct cli *cli, json_t *job, struct error *err);
