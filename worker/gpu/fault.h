/* The answer of a GPU's probe. */
#pragma once

#include <stdbool.h>

struct gpu_fault {
    const char *cause; /* A text that lasts; NULL if the GPU is well. */
    bool is_lost;      /* For certain, also to a job that is using it. */
};
