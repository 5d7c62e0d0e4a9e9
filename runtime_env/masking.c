#include "runtime_env/masking.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/mask.h"
#include "base/text.h"
#include "runtime_env/urls.h"

/* Adds the masked start of a URL's authority, and returns where the rest begins. */
static const char *add_masked_authority(struct buffer *out, const char *authority) {
    const char *at = url_credentials_end(authority);
    if (at && !text_starts_with(authority, "git@")) {
        /* A user name that stands alone is a token. */
        const char *colon = memchr(authority, ':', at - authority);
        bool named = colon && colon + 1 < at && !text_starts_with(colon, ":x-oauth-basic@");
        buffer_add(out, authority, named ? colon + 1 - authority : 0);
        buffer_add_text(out, MASK);
        authority = at;
    }
    /* A conda channel carries its token in the path. */
    const char *path = authority + strcspn(authority, "/ \t\r\n");
    if (!text_starts_with(path, "/t/"))
        return authority;
    buffer_add(out, authority, path - authority);
    buffer_add_text(out, "/t/" MASK);
    return path + 3 + strcspn(path + 3, "/ \t\r\n");
}

char *masking_hide(const char *text, const json_t *secrets) {
    OWNED(strings_clear) struct strings values = {0};
    mask_secrets(secrets, &values);
    OWNED(drop_memory) char *rest = mask_text(&values, text);
    struct buffer out = {0};
    const char *at = rest;
    for (const char *scheme_end; (scheme_end = strstr(at, "://"));) {
        buffer_add(&out, at, scheme_end + 3 - at);
        at = add_masked_authority(&out, scheme_end + 3);
    }
    buffer_add_text(&out, at);
    return buffer_take(&out);
}

void setup_note(const char *format, ...) {
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    OWNED(drop_memory) char *masked = masking_hide(line, NULL);
    OWNED(drop_memory) char *printable = text_printable(masked, false);
    fprintf(stderr, "%s\n", printable);
}
