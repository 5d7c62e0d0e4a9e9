/* Validates and normalises JSON that a job has written. No I/O. */
#pragma once

#include "base/json.h"

/* Returns the text without white space, with null for Python's NaN and Infinity, and with secrets
 * masked in its strings. Numbers keep their digits. The error's message continues "The file ". */
bool job_json_clean(const struct buffer *saved, const struct strings *secrets, size_t limit,
                    char **out, struct error *err);
