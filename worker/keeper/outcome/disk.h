/* Whether a run failed because of the node's disk. */
#pragma once

#include "keeper/outcome/outcome.h"

/* Of the disks of the run's folder, its TMPDIR and its checkpoint folder. */
void disk_note_room(struct keeper *keeper);
/* Makes such a failure the node's, unless the job filled the disk itself. */
void disk_judge_failure(const struct keeper *keeper, struct outcome *outcome);
