/* Keeping passwords out of the setup log, of locks and of failures. */
#pragma once

#include "base/json.h"

/* `text` with asterisks for the credentials in its URLs, and for each value of `secrets`, an object
 * of strings that may be NULL. */
char *masking_hide(const char *text, const json_t *secrets);
/* One line of our own in the setup log. */
PRINTF_LIKE(1, 2) void setup_note(const char *format, ...);
