/* One thing's facts on standard output, a labelled line for each. An empty one is left out. */
#pragma once

#include "base/json.h"

void sheet_text(const char *label, const char *text);
/* Frees the text. */
void sheet_owned(const char *label, char *text);
/* Of a member of `object`. */
void sheet_time(const char *label, const json_t *object, const char *key);
void sheet_duration(const char *label, const json_t *object, const char *key);
