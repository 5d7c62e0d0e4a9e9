/* Replaces secrets in a stream with asterisks, however the stream is cut into writes. */
#pragma once

#include "base/json.h"

#define MASK "***" /* Of a fixed length, so that it does not reveal the secret's. */

/* Start with {.secrets}; one for each stream. */
struct mask {
    const struct strings *secrets;
    struct buffer held; /* The last bytes, while they could be the start of a secret. */
    size_t hidden;      /* How many of those bytes belong to a secret that began before them. */
};

/* The texts to hide, from an object of secrets by name. */
void mask_secrets(const json_t *secrets, struct strings *out);
/* Adds to `out` all that can be shown so far. */
void mask_add(struct mask *mask, const char *data, size_t size, struct buffer *out);
/* Ends the stream, adding what was held back. */
void mask_finish(struct mask *mask, struct buffer *out);
/* A whole text, masked. NULL gives NULL. */
char *mask_text(const struct strings *secrets, const char *text);
