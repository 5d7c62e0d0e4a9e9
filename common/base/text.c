#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/string_list.h"

bool text_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

char *text_trim(char *text) {
    static const char spaces[] = " \t\n\v\f\r";
    text += strspn(text, spaces);
    for (size_t size = strlen(text); size && strchr(spaces, text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

void text_copy(char *out, size_t size, const char *text) {
    if (!size)
        return;
    size_t kept = strnlen(text, size - 1);
    for (int i = 0; i < 3 && kept && (text[kept] & 0xc0) == 0x80; i++)
        kept--;
    memmove(out, text, kept);
    out[kept] = '\0';
}

bool text_to_integer(const char *text, int64_t *out) {
    if (!text || !isdigit((unsigned char)text[*text == '-' || *text == '+']))
        return false;
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || *end)
        return false;
    *out = number;
    return true;
}

enum { LONGEST_WORD = 64 };

static int fold(char letter) {
    return letter == '-' ? '_' : tolower((unsigned char)letter);
}

/* Insertions, deletions, replacements and swaps, blind to case and to - against _. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_size; i++)
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            int64_t best = min_i64(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = min_i64(best, cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_i64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_size][b_size];
}

const char *text_nearest(const char *word, const char *const *known, size_t count) {
    size_t size = strlen(word);
    const char *nearest = NULL, *containing = NULL;
    size_t least = (size < 6 ? 1 : size < 12 ? 2 : 3) + 1;
    for (size_t i = 0; i < count && size && size <= LONGEST_WORD; i++) {
        size_t known_size = known[i] ? strlen(known[i]) : 0;
        if (!known_size || known_size > LONGEST_WORD)
            continue;
        size_t distance = edit_distance(word, size, known[i], known_size);
        if (distance < least && distance < size) {
            least = distance;
            nearest = known[i];
        }
        /* "mem" for "memory", and "num_gpus" for "gpus". */
        if (!containing && ((size >= 3 && text_starts_with(known[i], word)) ||
                            (known_size >= 4 && strstr(word, known[i]))))
            containing = known[i];
    }
    return nearest ? nearest : containing;
}

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

void text_add_shell_word(struct buffer *out, const char *word) {
    if (*word && !word[strspn(word, ALPHANUMERIC "_-+=%@:,./")]) {
        buffer_add_text(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (; *word; word++)
        if (*word == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_byte(out, *word);
    buffer_add_byte(out, '\'');
}

void text_add_url_part(struct buffer *out, const char *text) {
    /* As a whole segment, these two would be taken for steps in the path. */
    bool only_dots = text_equal(text, ".") || text_equal(text, "..");
    for (; *text; text++)
        if (!only_dots && strchr(ALPHANUMERIC "-._~", *text))
            buffer_add_byte(out, *text);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*text);
}

char *text_url_path(const char *prefix, const char *name) {
    OWNED(strings_clear) struct strings parts = {0};
    strings_split(&parts, name, '/');
    struct buffer path = {0};
    buffer_add_text(&path, prefix);
    for (size_t i = 0; i < parts.count; i++) {
        buffer_add_byte(&path, '/');
        text_add_url_part(&path, parts.items[i]);
    }
    return buffer_take(&path);
}
