#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

/* The message is built apart from *err, whose old message may be among the arguments. */
#define FORMAT_ARGUMENTS(buffer, format)                                                           \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        buffer_vprintf(buffer, format, arguments);                                                 \
        va_end(arguments);                                                                         \
    } while (0)

static void fill(struct error *err, enum error_kind kind, const char *field,
                 const struct buffer *message) {
    err->kind = kind;
    err->code = NULL;
    text_copy(err->field, sizeof err->field, field ? field : "");
    text_copy(err->message, sizeof err->message, buffer_text(message));
}

void error_set(struct error *err, enum error_kind kind, const char *format, ...) {
    OWNED(buffer_clear) struct buffer message = {0};
    FORMAT_ARGUMENTS(&message, format);
    fill(err, kind, NULL, &message);
}

void error_set_field(struct error *err, const char *field, const char *format, ...) {
    OWNED(buffer_clear) struct buffer message = {0};
    FORMAT_ARGUMENTS(&message, format);
    fill(err, ERROR_INVALID, field, &message);
}

void error_set_errno(struct error *err, const char *format, ...) {
    int number = errno;
    OWNED(buffer_clear) struct buffer message = {0};
    FORMAT_ARGUMENTS(&message, format);
    char reason[128];
    buffer_printf(&message, ": %s.", strerror_r(number, reason, sizeof reason));
    enum error_kind kind = number == ENOENT                       ? ERROR_NOT_FOUND
                           : number == ENOSPC || number == EDQUOT ? ERROR_NO_STORAGE
                                                                  : ERROR_INTERNAL;
    fill(err, kind, NULL, &message);
    errno = number;
}

void error_prefix(struct error *err, const char *format, ...) {
    OWNED(buffer_clear) struct buffer message = {0};
    FORMAT_ARGUMENTS(&message, format);
    buffer_add_text(&message, err->message);
    text_copy(err->message, sizeof err->message, buffer_text(&message));
}
