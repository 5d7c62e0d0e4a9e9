/* `run` and `submit` of a file with `jobs`. */
#pragma once

#include "cli/cli.h"
#include "cli/submit/job_file.h"

bool submit_pipeline(struct cli *cli, struct job_file *file, bool follows, struct error *err);
