/* A service's own log, on standard error: one line for each message, with the time and level.
 * Control characters in a message are made visible. Safe from any thread. */
#pragma once

#include "base/memory.h"

void log_set_program(const char *name);
/* Makes each line a JSON object with "time", "program", "level" and "message". */
void log_use_json(void);

/* Its value is `text`, or else `number`, which is JSON. One with neither is left out. */
struct log_field {
    const char *key, *text, *number;
};

/* At level info, with named values: as key=value, or as further members of the object. A null key
 * ends them. */
void log_fields(const char *message, const struct log_field *fields);
PRINTF_LIKE(1, 2) void log_info(const char *format, ...);
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);
PRINTF_LIKE(1, 2) void log_error(const char *format, ...);
