/* Readers of single members of a request. */
#include "job/fields.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

struct field_name field_name(struct section section, const char *key) {
    OWNED(drop_memory) char *printable = text_printable(key, false);
    OWNED(drop_memory)
    char *whole = xasprintf("%s%s%s", section.path, *section.path ? "." : "", printable);
    struct field_name name;
    text_copy(name.text, sizeof name.text, whole);
    return name;
}

void field_error(struct error *err, struct section section, const char *key, const char *format,
                 ...) {
    char complaint[sizeof err->message + 8];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    OWNED(drop_memory) char *printable = text_printable(complaint, false);
    struct field_name name = field_name(section, key);
    error_set_field(err, name.text, "%s %s", name.text, printable);
}

bool section_of_request(const json_t *request, const char *what, struct section *out,
                        struct error *err) {
    if (!json_is_object(request))
        return fail(err, ERROR_INVALID, "%s must be an object of keys and values.", what);
    *out = (struct section){request, ""};
    return true;
}

bool field_section(struct section section, const char *key, const char *path, struct section *out,
                   struct error *err) {
    const json_t *value = field_get(section, key);
    if (value && !json_is_object(value))
        return fail_member(err, section, key, "must be an object of keys and values.");
    *out = (struct section){value, path};
    return true;
}

static const char *likely_meaning(const char *key, const char *const *known,
                                  const struct key_hint *hints) {
    const char *candidates[128];
    size_t count = 0;
    for (; *known && count < COUNT_OF(candidates); known++)
        candidates[count++] = *known;
    for (const struct key_hint *hint = hints; hint && hint->written; hint++) {
        if (strcasecmp(key, hint->written) == 0)
            return hint->meant;
        if (count < COUNT_OF(candidates))
            candidates[count++] = hint->written;
    }
    const char *nearest = text_nearest(key, candidates, count);
    for (const struct key_hint *hint = hints; nearest && hint && hint->written; hint++)
        if (strcmp(nearest, hint->written) == 0)
            return hint->meant;
    return nearest;
}

static bool refuse_key(struct section section, const char *key, const char *const *known,
                       const struct key_hint *hints, struct error *err) {
    const char *meant = likely_meaning(key, known, hints);
    if (meant)
        return fail_member(err, section, key, "is not a known key. Did you mean %s?", meant);
    OWNED(buffer_clear) struct buffer all = {0};
    for (; *known; known++)
        buffer_printf(&all, "%s%s", all.size ? ", " : "", *known);
    return fail_member(err, section, key, "is not a known key. The keys are %s.",
                       buffer_text(&all));
}

bool fields_known(struct section section, const char *const *known, const struct key_hint *hints,
                  struct error *err) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)section.object, key, value) {
        const char *const *candidate = known;
        while (*candidate && strcmp(*candidate, key) != 0)
            candidate++;
        if (!*candidate)
            return refuse_key(section, key, known, hints, err);
    }
    return true;
}

json_t *field_get(struct section section, const char *key) {
    json_t *value = json_object_get(section.object, key);
    return json_is_null(value) ? NULL : value;
}

bool field_is_none(struct section section, const char *key) {
    const char *text = json_string_value(field_get(section, key));
    return text && strcasecmp(text, "none") == 0;
}

static bool is_one_of(const char *text, const char *a, const char *b, const char *c) {
    return text && (!strcasecmp(text, a) || !strcasecmp(text, b) || !strcasecmp(text, c));
}

bool field_bool(struct section section, const char *key, bool *out, struct error *err) {
    const json_t *value = field_get(section, key);
    const char *text = json_string_value(value);
    if (json_is_true(value) || is_one_of(text, "true", "yes", "on"))
        *out = true;
    else if (json_is_false(value) || is_one_of(text, "false", "no", "off"))
        *out = false;
    else if (value)
        return fail_member(err, section, key, "must be true or false.");
    return true;
}

/* The text of a number or a string, for the parsers of units; NULL for anything else. */
static const char *number_text(const json_t *value, struct short_text *room) {
    if (json_is_integer(value)) {
        snprintf(room->text, sizeof room->text, "%lld", json_integer_value(value));
    } else if (json_is_real(value)) {
        /* No exponents, no "2.0", and what is tiny is not 0. */
        double real = json_real_value(value);
        real = real > 0 && real < 1e-6 ? 1e-6 : real;
        bool whole = real < -1e18 || real > 1e18 || real == (double)(int64_t)real;
        snprintf(room->text, sizeof room->text, "%.*f", whole ? 0 : 6, real);
    } else {
        return json_string_value(value);
    }
    return room->text;
}

bool field_integer(struct section section, const char *key, int64_t least, int64_t most,
                   int64_t *out, struct error *err) {
    const json_t *value = field_get(section, key);
    if (!value)
        return true;
    struct short_text room;
    const char *text = number_text(value, &room);
    /* A file's 2.0 comes as text. */
    if (text && text_ends_with(text, ".0")) {
        snprintf(room.text, sizeof room.text, "%.*s", (int)strlen(text) - 2, text);
        text = room.text;
    }
    int64_t number;
    if (!text || !text_to_integer(text, &number) || number < least || number > most)
        return fail_member(err, section, key, "must be a whole number from %lld to %lld.",
                           (long long)least, (long long)most);
    *out = number;
    return true;
}

static bool read_quantity(struct section section, const char *key,
                          bool (*parse)(const char *, int64_t *, struct error *),
                          const char *expected, int64_t *out, struct error *err) {
    const json_t *value = field_get(section, key);
    if (!value)
        return true;
    struct short_text room;
    const char *text = number_text(value, &room);
    if (!text)
        return fail_member(err, section, key, "must be %s.", expected);
    struct error cause;
    return parse(text, out, &cause) ||
           fail_member(err, section, key, "is not valid: %s", cause.message);
}

bool field_amount(struct section section, const char *key, int64_t *out, struct error *err) {
    return read_quantity(section, key, parse_amount, "a number, such as 2 or 0.5", out, err);
}

bool field_memory(struct section section, const char *key, int64_t *out, struct error *err) {
    int64_t bytes = -1;
    if (!read_quantity(section, key, parse_size, "a size, such as \"4GiB\"", &bytes, err))
        return false;
    if (bytes < 0)
        return true;
    struct short_text room;
    const char *text = number_text(field_get(section, key), &room);
    if (bytes > 0 && bytes < MIB && !text[strspn(text, "0123456789. ")])
        return fail_member(err, section, key,
                           "needs a unit: %s alone means bytes. Write %sMiB or %sGiB.", text, text,
                           text);
    *out = bytes;
    return true;
}

bool field_duration(struct section section, const char *key, int64_t *out, struct error *err) {
    return read_quantity(section, key, parse_duration, "a duration, such as \"90s\" or \"2h\"", out,
                         err);
}

bool field_time_limit(struct section section, const char *key, int64_t *out, struct error *err) {
    if (field_is_none(section, key)) {
        *out = 0;
        return true;
    }
    int64_t limit = -1;
    if (!field_duration(section, key, &limit, err))
        return false;
    if (limit == 0)
        return fail_member(err, section, key, "must be more than 0. For no limit, write \"none\".");
    if (limit > 0)
        *out = limit;
    return true;
}

static bool is_whole_string(const json_t *value) {
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

bool text_is_label(const char *text, size_t max_size) {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t size = 0;
    for (; bytes[size]; size++) {
        bool c1 = bytes[size] == 0xC2 && bytes[size + 1] < 0xA0;
        if (bytes[size] < ' ' || bytes[size] == 0x7F || c1)
            return false;
    }
    return size > 0 && size <= max_size;
}

bool field_text(struct section section, const char *key, size_t max_size, const char **out,
                struct error *err) {
    const json_t *value = field_get(section, key);
    if (!value)
        return true;
    if (!json_is_string(value) || json_string_length(value) == 0)
        return fail_member(err, section, key, "must be a string that is not empty.");
    if (json_string_length(value) > max_size)
        return fail_member(err, section, key, "has %zu bytes; the limit is %zu.",
                           json_string_length(value), max_size);
    if (!is_whole_string(value) || !text_is_label(json_string_value(value), max_size))
        return fail_member(err, section, key, "must be one line without control characters.");
    *out = json_string_value(value);
    return true;
}

json_t *scalar_as_text(const json_t *value) {
    if (is_whole_string(value))
        return json_incref((json_t *)value);
    if (!json_is_number(value) && !json_is_boolean(value))
        return NULL;
    OWNED(drop_memory) char *text = json_to_text(value);
    return json_string(text);
}

json_t *json_seconds_or_null(int64_t milliseconds) {
    return milliseconds ? json_thousandths(milliseconds) : json_null();
}
