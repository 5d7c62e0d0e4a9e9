/* The size of a tree, and a fingerprint that changes when anything in it does. */
#pragma once

#include "base/digest.h"

struct tree_summary {
    int64_t size;
    struct digest fingerprint;
};

/* Reads no file: any write moves a file's change time, which a job cannot set back. What Python
 * puts in __pycache__ adds to the size alone. */
struct tree_summary tree_summarise(const char *folder);
