/* What a job leaves for its owner: progress, a result, and output files. */
#pragma once

#include "keeper/outcome/outcome.h"

/* Makes the folders that the job writes them to. */
bool results_open(const struct keeper *keeper, struct error *err);
/* Hands the worker the job's progress, unless that is half written. */
void results_relay_progress(struct keeper *keeper);
/* After the command: puts result and progress into the outcome, and has the outputs uploaded. What
 * cannot be stored stays on the node, and the outcome says so. */
void results_collect(struct keeper *keeper, const char *start_folder, struct outcome *outcome);
/* Removes the working dir and the outputs, unless the server lacks some of those. */
void results_free_room(const struct keeper *keeper);
