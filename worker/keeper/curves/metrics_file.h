/* Follows $JOBSUBMIT_METRICS_FILE, with which the job may do anything meanwhile. */
#pragma once

#include "keeper/curves/collector.h"

/* Start with {0}. */
struct metrics_file {
    int64_t offset;
    bool is_inside_line; /* What follows, up to a newline, belongs to a line that was skipped. */
    char tail[256];      /* The last bytes before the offset, which show it to be the same file. */
    size_t tail_size;
    bool has_step;
    double step; /* Of the latest line that had one. */
};

bool metrics_file_exists(const struct keeper *keeper);
/* Reads until the clock_monotonic() `deadline`, and returns whether there is more. A last line
 * without a newline counts only with `is_final`. */
bool metrics_file_read(struct metrics_file *file, struct collector *collector, int64_t deadline,
                       bool is_final);
