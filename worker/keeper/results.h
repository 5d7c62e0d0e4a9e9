/* What a job leaves for its owner: progress, a result, and output files. */
#pragma once

#include "keeper/verdict.h"

/* Makes the folders that the job writes them to. */
bool results_open(const struct keeper *keeper, struct error *err);
/* Hands the worker the job's progress, unless that is half written. */
void results_relay_progress(struct keeper *keeper);
/* After the command: puts result and progress into the verdict, and has the outputs uploaded. What
 * cannot be kept stays on the node, and the verdict says so. */
void results_collect(struct keeper *keeper, const char *start_folder, struct verdict *verdict);
/* Removes the working dir and the outputs, unless the server lacks some of those. */
void results_free_room(const struct keeper *keeper);
