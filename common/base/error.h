/* An error is a kind for the program and one sentence for the user, which says what to do.
 * Functions that can fail return false and fill in their last argument. */
#pragma once

#include "base/memory.h"

enum error_kind {
    ERROR_INTERNAL,
    ERROR_INVALID,
    ERROR_UNAUTHORIZED,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,
    ERROR_GONE, /* It was there once. */
    ERROR_TOO_LARGE,
    ERROR_UNPROCESSABLE, /* Well formed, but it cannot be done. */
    ERROR_OVER_LIMIT,    /* It may succeed later, once there is less of the caller's work. */
    ERROR_NO_STORAGE,
    ERROR_UNAVAILABLE, /* Worth trying again as it is. */
};

struct error {
    enum error_kind kind;
    const char *code; /* A string literal more precise than the kind, or NULL. */
    char field[160];  /* The input at fault, as "resources.gpus", or empty. */
    char message[1024];
};

PRINTF_LIKE(3, 4) void error_set(struct error *err, enum error_kind kind, const char *format, ...);
PRINTF_LIKE(3, 4)
void error_set_field(struct error *err, const char *field, const char *format, ...);
PRINTF_LIKE(2, 3) void error_set_errno(struct error *err, const char *format, ...);
PRINTF_LIKE(2, 3) void error_prefix(struct error *err, const char *format, ...);

/* These fill in *err and yield false; as macros, so that compilers and analysers see the false. */
static inline bool failed(void) {
    return false;
}
#define fail(err, kind, ...) (error_set(err, kind, __VA_ARGS__), failed())
/* ERROR_INVALID, naming the field. */
#define fail_field(err, field, ...) (error_set_field(err, field, __VA_ARGS__), failed())
/* Appends ": <strerror(errno)>."; the kind follows errno (ENOENT, ENOSPC, else internal). */
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), failed())
/* Puts text before the message of an error that is already set. */
#define fail_prefix(err, ...) (error_prefix(err, __VA_ARGS__), failed())
