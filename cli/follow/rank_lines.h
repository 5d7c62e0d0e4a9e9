/* One rank's log as whole lines, each after "[RANK] ", so that several ranks can share a screen. */
#pragma once

#include "base/memory.h"

struct rank_lines *rank_lines_start(int fd, int64_t rank, int64_t ranks);
/* Writes the lines that these bytes complete. Sets errno on failure. */
bool rank_lines_add(struct rank_lines *lines, const char *data, size_t size);
/* Writes an unfinished last line, and frees it. NULL is fine. */
bool rank_lines_finish(struct rank_lines *lines);
