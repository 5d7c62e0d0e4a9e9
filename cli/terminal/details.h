/* A detail view on standard output: one `label  value` line for each call. Empty values are left
 * out. */
#pragma once

#include "base/json.h"

void detail_text(const char *label, const char *text);
/* Frees the text. */
void detail_owned(const char *label, char *text);
/* Of a member of `object`. */
void detail_time(const char *label, const json_t *object, const char *key);
void detail_duration(const char *label, const json_t *object, const char *key);
