/* Reading JSON without changing what jobs stored in it. jansson refuses or rounds some valid JSON
 * (integers past 64 bits, long decimals, \u0000, deep nesting), so such a value is quoted before
 * parsing, and is then kept as its text. */
#include "base/json.h"

#include <string.h>

#include "base/text.h"

#define SPACES " \t\r\n"

/* Those who read it as text see an empty string, and since it is not UTF-8, none can forge it. */
static const char marker[] = {'\0', '\xff'};

const char *json_verbatim_text(const json_t *json) {
    const char *text = json_string_value(json);
    bool marked =
        json_string_length(json) > sizeof marker && memcmp(text, marker, sizeof marker) == 0;
    return marked ? text + sizeof marker : NULL;
}

/* Of a string, a number or a word; else 1. */
static size_t token_size(const char *text) {
    if (*text != '"')
        return (size_t)max_i64((int64_t)strcspn(text, "\"{}[],:" SPACES), 1);
    size_t size = 1;
    while (text[size] && text[size] != '"')
        size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return size + (text[size] == '"');
}

static int nesting_change(char token) {
    return (token == '{' || token == '[') - (token == '}' || token == ']');
}

static size_t container_size(const char *text) {
    size_t size = 1;
    for (int depth = 1; depth && text[size]; size += token_size(text + size))
        depth += nesting_change(text[size]);
    return size;
}

/* Whether jansson reads the scalar, and for a number whether we would write the same digits. */
static bool survives_parsing(const char *token, size_t size) {
    OWNED(drop_json) json_t *json = json_loadb(token, size, JSON_DECODE_ANY, NULL);
    OWNED(drop_memory) char *written = json_is_number(json) ? json_to_text(json) : NULL;
    return json && (!written || (strlen(written) == size && memcmp(written, token, size) == 0));
}

static bool is_key_among(const char *token, size_t size, const char *const *keys) {
    for (; *token == '"' && *keys; keys++)
        if (size == strlen(*keys) + 2 && text_starts_with(token + 1, *keys))
            return token[size + strspn(token + size, SPACES)] == ':';
    return false;
}

/* Copies the text, with each value that must stay verbatim as a string that starts with NUL. */
static bool quote_verbatim_values(const char *text, const char *const *keys, struct buffer *out) {
    bool quoted = false;
    int depth = 0, exact_from = 0; /* The depth of the member of `keys` that we are in, or 0. */
    for (size_t size; *text; text += size) {
        bool too_deep = nesting_change(*text) > 0 && depth >= DOCUMENT_MAX_DEPTH;
        size = too_deep ? container_size(text) : token_size(text);
        bool doubtful = *text == '"' ? memmem(text, size, "\\u", 2) != NULL
                                     : exact_from && strchr("-0123456789", *text);
        if (too_deep || (doubtful && !survives_parsing(text, size))) {
            OWNED(drop_memory) char *value = xstrndup(text, size);
            OWNED(buffer_clear) struct buffer string = {0};
            buffer_add_json_string(&string, value);
            buffer_printf(out, "\"\\u0000%s", string.data + 1);
            quoted = true;
            continue;
        }
        buffer_add(out, text, size);
        if (depth == exact_from && (*text == ',' || *text == '}'))
            exact_from = 0;
        else if (!exact_from && is_key_among(text, size, keys))
            exact_from = depth;
        depth += nesting_change(*text);
    }
    return quoted;
}

static void mark_verbatim_values(json_t *json) {
    size_t size = json_string_length(json);
    if (size && !*json_string_value(json)) {
        OWNED(buffer_clear) struct buffer marked = {0};
        buffer_add(&marked, marker, sizeof marker);
        buffer_add(&marked, json_string_value(json) + 1, size - 1);
        json_string_setn_nocheck(json, marked.data, marked.size);
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        mark_verbatim_values(json_array_get(json, i));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        mark_verbatim_values(json_object_iter_value(at));
}

json_t *json_load_verbatim(const char *text, const char *const *keys) {
    OWNED(buffer_clear) struct buffer copy = {0};
    bool quoted = quote_verbatim_values(text, keys, &copy);
    json_t *json = json_loadb(buffer_text(&copy), copy.size, JSON_ALLOW_NUL, NULL);
    if (quoted)
        mark_verbatim_values(json);
    return json;
}
