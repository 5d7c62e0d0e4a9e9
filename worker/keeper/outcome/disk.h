/* Whether a run failed because of the node's disk. */
#pragma once

#include "keeper/outcome/outcome.h"

/* Bytes, or -1. */
int64_t disk_free_room(const char *path);
/* Makes such a failure the node's, unless the job filled the disk itself. */
void disk_judge_failure(const struct keeper *keeper, struct outcome *outcome);
