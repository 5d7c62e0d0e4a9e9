/* Jobs' public ids, and the short lists of keys that stand for their lineage. */
#pragma once

#include "base/buffer.h"

struct uuid_text {
    char text[37];
};

struct uuid_text uuid_text_random(void);
/* Gives it in lower case. */
bool uuid_text_parse(const char *text, struct uuid_text *out);

/* A job may resubmit itself for ever, so only its nearest ancestors are remembered. */
#define MAX_ANCESTORS 64

struct ancestors {
    int64_t keys[MAX_ANCESTORS]; /* The parent first. */
    size_t count;
};

/* From a JSON array that the database wrote, or NULL. */
struct ancestors ancestors_parse(const char *json);
void buffer_add_keys(struct buffer *out, const int64_t *keys, size_t count); /* As a JSON array. */
