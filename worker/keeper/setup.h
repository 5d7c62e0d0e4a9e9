/* Runs `jobsubmit-setup` for a job, as docs/worker-protocol.md describes. */
#pragma once

#include "keeper/verdict.h"

/* Gives setup's result, or false and the verdict. The job's account wrote that result, so it is
 * trusted no more than the job. */
bool setup_run(struct keeper *keeper, struct setup_result *result, struct verdict *verdict);
/* Has it retire the cached folders that an unshielded job has changed. */
void setup_verify(struct keeper *keeper, const struct strings *folders);
/* Has it upload the job's outputs, however long the server is away. */
bool setup_upload(struct keeper *keeper, const char *output_dir, const char *start_folder,
                  struct error *err);
