/* Staying with a job until it ends: its news, its output and its exit status. */
#pragma once

#include "cli/relay.h"

/* Makes the first Ctrl-C a request to cancel, for follow_own_job; a second one ends the CLI. */
void follow_catch_interrupt(void);
/* For `run`: follows the job that has just been submitted, and sets the exit status. */
bool follow_own_job(struct cli *cli, json_t *job, struct error *err);
/* For `logs -f`. */
bool follow_logs(struct cli *cli, const char *id, struct error *err);
/* The status with which `run` and `wait` exit for a finished job. */
int exit_status_of(const json_t *job);
