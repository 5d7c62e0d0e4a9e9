/* From a file with `jobs`, and flags, to one batch: for `run`, `submit` and `schedule set`. */
#pragma once

#include "cli/submit/job_request.h"
#include "cli/submit/steps.h"

struct pipeline {
    const struct job_file *file;
    bool is_scheduled;
    bool is_repeat; /* Its idempotency key has been used. */
    struct steps steps;
    struct job_request *requests; /* One for each step, in their order. */
    struct uploads uploads;
};

/* Checks all that can be checked here. */
bool pipeline_build(struct cli *cli, struct pipeline *pipeline, struct error *err);
/* Has the server check the steps, and only then sends their files. */
bool pipeline_upload(struct cli *cli, struct pipeline *pipeline, struct error *err);
/* A batch's `jobs`. */
json_t *pipeline_specs(const struct pipeline *pipeline);
/* Returns false. If the server's error is about one entry, it now names that step and its line. */
bool pipeline_blame(const struct cli *cli, const struct pipeline *pipeline, struct error *err);
void pipeline_clear(struct pipeline *pipeline);

/* Gives the server's reply to a dry run. */
bool pipeline_dry_run(struct cli *cli, struct pipeline *pipeline, json_t **reply,
                      struct error *err);
