/* Shared by the diagnosis files alone. */
#pragma once

#include "job/diagnosis.h"

/* Adds the output's lines as a terminal would have left them, without empty ones at the end. */
void diagnosis_lines(const struct evidence *evidence, struct strings *lines);
