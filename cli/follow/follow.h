/* Showing a job's output until it ends. */
#pragma once

#include "cli/follow/log_streamer.h"

struct log_selection select_logs_for_run(const struct cli *cli, const json_t *job);
struct log_selection select_logs_to_follow(const struct cli *cli, const json_t *job);
/* Whether those logs had the lines that tell why it failed. */
bool failure_was_shown(const struct log_selection *selection, const json_t *job);

/* For `run`: follows the job that has just been submitted, and sets the exit status. */
bool follow_own_job(struct cli *cli, json_t *job, struct error *err);
/* For `logs -f`. */
bool follow_logs(struct cli *cli, json_t *job, struct error *err);
