/* A run's curves, from its metrics file and its output. The work is done in short turns between
 * the keeper's other duties, so it holds up neither the log nor the job. A run that has no patterns
 * and no such file has no state here. */
#pragma once

#include "keeper/keeper.h"

/* Output that is masked already. */
void curves_add_output(struct keeper *keeper, enum log_stream stream, const char *data,
                       size_t size);
/* The worker has signalled, perhaps because the metrics file has changed. */
void curves_check_file(struct keeper *keeper);
/* Returns when it is to be called again at the latest. */
int64_t curves_tend(struct keeper *keeper, int64_t now);
/* Takes in the rest, once the command's processes are gone. */
void curves_finish(struct keeper *keeper);
