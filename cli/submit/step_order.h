/* A batch's entries may name only earlier ones, but a file's may stand in any order. */
#pragma once

#include "cli/submit/steps.h"

/* From the file's order, moves each step that another names ahead of that one. */
bool steps_sort(const struct job_file *file, struct steps *steps, struct error *err);
