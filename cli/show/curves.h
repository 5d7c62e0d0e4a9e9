/* The curves that `jobsubmit metrics` has fetched, as charts or as CSV. `jobs` is a list of the
 * API's replies for jobs and trials, each with its "id", its "name" and a "label" for people. */
#pragma once

#include "base/json.h"

void curves_print_chart(const json_t *jobs, const char *series);
void curves_print_csv(const json_t *jobs);
