/* The short lists of keys that stand for a job's lineage. */
#pragma once

#include "base/buffer.h"
#include "base/uuid_text.h"

/* A job may resubmit itself for ever, so only its nearest ancestors are remembered. */
#define MAX_ANCESTORS 64

struct ancestors {
    int64_t keys[MAX_ANCESTORS]; /* The parent first. */
    size_t count;
};

/* From a JSON array that the database wrote, or NULL. */
struct ancestors ancestors_parse(const char *json);
void buffer_add_keys(struct buffer *out, const int64_t *keys, size_t count); /* As a JSON array. */
