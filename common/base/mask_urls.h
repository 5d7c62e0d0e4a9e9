/* Replaces the credentials in URLs with asterisks. */
#pragma once

#include "base/buffer.h"

/* `text` without its URLs' passwords, and without a token that stands for a user or in a conda
 * channel's path. A ${NAME} is no secret, and stays. */
char *mask_urls(const char *text);
/* The same for each string of the JSON text that begins at `start`. All else stays as written. */
void mask_urls_in_json(struct buffer *json, size_t start);
/* Whether a URL in the text has asterisks where one of those stood. */
bool has_masked_url(const char *text);
