#include "base/mask.h"

#include <string.h>

#include "base/text.h"

void mask_secrets(const json_t *secrets, struct strings *out) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)secrets, name, value) {
        /* A value read from a file often ends in a newline that the program then strips. */
        OWNED(drop_memory) char *copy = xstrdup(json_string_value(value));
        const char *trimmed = copy ? text_trim(copy) : "";
        if (*trimmed)
            strings_add(out, trimmed);
    }
}

/* The start of the longest suffix of `text` that is a prefix of a secret. */
static size_t partial_match_start(const struct strings *secrets, const char *text, size_t size) {
    size_t start = size;
    for (size_t i = 0; i < secrets->count; i++) {
        const char *secret = secrets->items[i];
        size_t length = strlen(secret);
        for (size_t at = size >= length ? size - length + 1 : 0; at < start; at++)
            if (text[at] == secret[0] && memcmp(text + at, secret, size - at) == 0)
                start = at;
    }
    return start;
}

/* Marks every byte of each occurrence that begins before `end`, overlapping ones too. */
static void mark_secrets(const struct strings *secrets, const struct buffer *text, size_t end,
                         bool *hidden) {
    for (size_t i = 0; i < secrets->count; i++) {
        size_t length = strlen(secrets->items[i]);
        for (size_t at = 0; at < end; at++) {
            const char *found = memmem(text->data + at, text->size - at, secrets->items[i], length);
            at = found ? (size_t)(found - text->data) : end;
            if (at < end)
                memset(hidden + at, true, length);
        }
    }
}

/* Passes on the first `end` bytes that are held. */
static void release(struct mask *mask, size_t end, struct buffer *out) {
    size_t size = mask->held.size;
    OWNED(drop_memory) bool *hidden = xcalloc(size + 1, sizeof *hidden);
    memset(hidden, true, mask->hidden);
    mark_secrets(mask->secrets, &mask->held, end, hidden);
    for (size_t at = 0; at < end;) {
        const bool *change = memchr(hidden + at, !hidden[at], end - at);
        size_t next = change ? (size_t)(change - hidden) : end;
        if (!hidden[at])
            buffer_add(out, mask->held.data + at, next - at);
        else if (at > 0 || mask->hidden == 0)
            buffer_add_text(out, MASK);
        at = next;
    }
    for (mask->hidden = 0; hidden[end + mask->hidden];)
        mask->hidden++;
    buffer_consume(&mask->held, end);
}

void mask_add(struct mask *mask, const char *data, size_t size, struct buffer *out) {
    buffer_add(&mask->held, data, size);
    release(mask, partial_match_start(mask->secrets, mask->held.data, mask->held.size), out);
}

void mask_finish(struct mask *mask, struct buffer *out) {
    if (mask->held.size)
        release(mask, mask->held.size, out);
    buffer_clear(&mask->held);
}

char *mask_text(const struct strings *secrets, const char *text) {
    if (!text)
        return NULL;
    struct mask mask = {.secrets = secrets};
    struct buffer out = {0};
    buffer_add_text(&mask.held, text);
    mask_finish(&mask, &out);
    return buffer_take(&out);
}
