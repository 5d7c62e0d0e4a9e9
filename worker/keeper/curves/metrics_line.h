/* One line of $JOBSUBMIT_METRICS_FILE, such as {"step": 3, "loss": 0.5}. */
#pragma once

#include "keeper/curves/collector.h"

/* Adds its points, and notes what it must skip. Returns false for a blank or malformed line.
 * *step is NaN if it has none. */
bool metrics_line_take(struct collector *collector, const char *line, double *step);
