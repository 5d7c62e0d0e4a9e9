/* A log as whole lines, each after "[RANK] ", "[STEP] " or "[STEP:RANK] ", so that several can
 * share a screen. */
#pragma once

#include "base/memory.h"

/* With a NULL `step` or 0 `ranks`, the label lacks that part. */
struct rank_lines *rank_lines_start(int fd, const char *step, int64_t rank, int64_t ranks);
/* Writes the lines that these bytes complete. Sets errno on failure. */
bool rank_lines_add(struct rank_lines *lines, const char *data, size_t size);
/* Writes an unfinished last line, and frees it. NULL is fine. */
bool rank_lines_finish(struct rank_lines *lines);
