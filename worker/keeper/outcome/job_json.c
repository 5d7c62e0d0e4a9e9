#include "keeper/outcome/job_json.h"

#include <string.h>

#include "base/mask.h"
#include "base/text.h"
#include "base/units.h"

/* Of the string that starts here, with its quotes; else 0. */
static size_t string_size(const char *at) {
    if (*at != '"')
        return 0;
    size_t size = 1;
    while (at[size] && at[size] != '"')
        size += at[size] == '\\' && at[size + 1] ? 2 : 1;
    return size + (at[size] == '"');
}

static size_t non_number_size(const char *at) {
    const char *words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_starts_with(at, words[i]))
            return strlen(words[i]);
    return 0;
}

static char *with_nulls(const char *text) {
    struct buffer out = {0};
    for (size_t size; *text; text += size) {
        if ((size = non_number_size(text)))
            buffer_add_text(&out, "null");
        else
            buffer_add(&out, text, size = *text == '"' ? string_size(text) : 1);
    }
    return buffer_take(&out);
}

static void add_masked(struct buffer *out, const char *quoted, size_t size,
                       const struct strings *secrets) {
    OWNED(drop_json) json_t *string = json_loadb(quoted, size, JSON_DECODE_ANY, NULL);
    OWNED(drop_memory) char *masked = mask_text(secrets, json_string_value(string));
    OWNED(drop_json) json_t *safe = json_text(masked);
    buffer_add_json_string(out, json_string_value(safe));
}

/* `text` is valid JSON. */
static char *compacted(const char *text, const struct strings *secrets) {
    struct buffer out = {0};
    for (size_t size; *text; text += max_i64((int64_t)size, 1)) {
        if ((size = string_size(text)))
            add_masked(&out, text, size, secrets);
        else if (!strchr(" \t\r\n", *text))
            buffer_add_byte(&out, *text);
    }
    return buffer_take(&out);
}

bool job_json_clean(const struct buffer *saved, const struct strings *secrets, size_t limit,
                    char **out, struct error *err) {
    OWNED(drop_memory) char *decoded = NULL;
    if (!text_decode(buffer_text(saved), saved->size, &decoded, err))
        return fail(err, ERROR_INVALID, "is not JSON, but binary data");
    OWNED(drop_memory) char *text = with_nulls(decoded);
    json_error_t syntax;
    OWNED(drop_json)
    json_t *parsed = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &syntax);
    if (!parsed && !*text_trim(text))
        return fail(err, ERROR_INVALID, "is not JSON, but empty");
    if (!parsed)
        return fail(err, ERROR_INVALID, "is not JSON (line %d: %s)", syntax.line, syntax.text);
    OWNED(drop_memory) char *compact = compacted(text, secrets);
    if (strlen(compact) > limit)
        return fail(err, ERROR_TOO_LARGE, "is larger than %s", format_size((int64_t)limit).text);
    *out = TAKE(compact);
    return true;
}
