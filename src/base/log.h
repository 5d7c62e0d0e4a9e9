/* A service's own log, on standard error: one line for each message, with the time and level.
 * Control characters in a message are made visible. Safe from any thread. */
#pragma once

#include "base/memory.h"

void log_set_program(const char *name);
PRINTF_LIKE(1, 2) void log_info(const char *format, ...);
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);
PRINTF_LIKE(1, 2) void log_error(const char *format, ...);
