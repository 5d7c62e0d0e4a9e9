#include "base/json.h"

#include <malloc.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

static bool nests_within(json_t *json, int levels) {
    if (!json_is_object(json) && !json_is_array(json))
        return true;
    if (!levels)
        return false;
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!nests_within(json_array_get(json, i), levels - 1))
            return false;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        if (!nests_within(json_object_iter_value(at), levels - 1))
            return false;
    return true;
}

static bool fail_syntax(const json_error_t *syntax, struct error *err) {
    enum json_error_code code = json_error_code(syntax);
    bool has_nul = code == json_error_null_character || code == json_error_null_byte_in_key;
    OWNED(drop_memory) char *reason = text_printable(syntax->text, false);
    return fail(err, ERROR_INVALID, "This is not valid JSON (line %d, column %d): %s.",
                syntax->line, syntax->column, has_nul ? "text may not contain \\u0000" : reason);
}

/* The densest `sweep.list` stays under it, but 4 MiB of empty objects would take twice as much. */
#define MAX_PARSED_JSON (128 * MIB)

static _Thread_local int64_t allocated;

static void *allocate_counted(size_t size) {
    void *memory = malloc(size);
    allocated += (int64_t)malloc_usable_size(memory);
    return memory;
}

static void free_counted(void *memory) {
    allocated -= (int64_t)malloc_usable_size(memory);
    free(memory);
}

void json_limit_memory(void) {
    json_set_alloc_funcs(allocate_counted, free_counted);
}

struct input {
    const char *rest;
    bool too_large;
};

/* The limit cuts the text short, since jansson may abort when an allocation fails. */
static size_t read_within_limit(void *buffer, size_t room, void *context) {
    struct input *input = context;
    input->too_large |= allocated > MAX_PARSED_JSON;
    size_t size = input->too_large ? 0 : strnlen(input->rest, room);
    memcpy(buffer, input->rest, size);
    input->rest += size;
    return size;
}

bool json_parse(const char *data, size_t size, json_t **out, struct error *err) {
    OWNED(drop_memory) char *text = NULL;
    if (!text_decode(data, size, &text, err))
        return false;
    json_error_t syntax;
    struct input input = {.rest = text};
    allocated = 0;
    OWNED(drop_json)
    json_t *root = json_load_callback(read_within_limit, &input,
                                      JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &syntax);
    if (input.too_large)
        return fail(err, ERROR_TOO_LARGE, "The JSON has too many values; send data as a package.");
    if (!root && json_error_code(&syntax) != json_error_stack_overflow)
        return fail_syntax(&syntax, err);
    if (!root || !nests_within(root, DOCUMENT_MAX_DEPTH))
        return fail(err, ERROR_INVALID, "The JSON is nested more than %d levels deep.",
                    DOCUMENT_MAX_DEPTH);
    *out = TAKE(root);
    return true;
}

static void add_string(struct buffer *out, const char *text, size_t size) {
    static const char special[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    buffer_add_byte(out, '"');
    size_t plain = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = text[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_add(out, text + plain, i - plain);
        plain = i + 1;
        const char *known = byte ? strchr(special, byte) : NULL;
        if (known)
            buffer_add(out, (char[]){'\\', escaped[known - special]}, 2);
        else
            buffer_printf(out, "\\u%04x", byte);
    }
    buffer_add(out, text + plain, size - plain);
    buffer_add_byte(out, '"');
}

/* jansson has one precision for all numbers, which either pads 0.1 or cuts a timestamp. This
 * writes the fewest digits that read back the same. */
static void add_real(struct buffer *out, double number) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    buffer_add_text(out, text);
    if (!strpbrk(text, ".e"))
        buffer_add_text(out, ".0");
}

static void add_object(struct buffer *out, json_t *object) {
    buffer_add_byte(out, '{');
    void *first = json_object_iter(object);
    for (void *at = first; at; at = json_object_iter_next(object, at)) {
        if (at != first)
            buffer_add_byte(out, ',');
        buffer_add_json_string(out, json_object_iter_key(at));
        buffer_add_byte(out, ':');
        buffer_add_json(out, json_object_iter_value(at));
    }
    buffer_add_byte(out, '}');
}

static void add_array(struct buffer *out, const json_t *array) {
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i)
            buffer_add_byte(out, ',');
        buffer_add_json(out, json_array_get(array, i));
    }
    buffer_add_byte(out, ']');
}

void buffer_add_json(struct buffer *out, const json_t *json) {
    if (json_is_object(json))
        add_object(out, (json_t *)json);
    else if (json_is_array(json))
        add_array(out, json);
    else if (json_verbatim_text(json))
        buffer_add_text(out, json_verbatim_text(json));
    else if (json_is_string(json))
        add_string(out, json_string_value(json), json_string_length(json));
    else if (json_is_integer(json))
        buffer_add_integer(out, json_integer_value(json));
    else if (json_is_real(json))
        add_real(out, json_real_value(json));
    else
        buffer_add_text(out, json_is_true(json) ? "true" : json_is_false(json) ? "false" : "null");
}

char *json_to_text(const json_t *json) {
    struct buffer out = {0};
    buffer_add_json(&out, json);
    return buffer_take(&out);
}

void buffer_add_json_string(struct buffer *out, const char *text) {
    if (text)
        add_string(out, text, strlen(text));
    else
        buffer_add_text(out, "null");
}

json_t *json_text(const char *text) {
    json_t *json = text ? json_string(text) : json_null();
    if (json || !text)
        return json;
    OWNED(drop_memory) char *clean = text_clean_utf8(text, strlen(text));
    return json_string(clean);
}

json_t *json_thousandths(int64_t thousandths) {
    return thousandths % 1000 ? json_real((double)thousandths / 1000)
                              : json_integer(thousandths / 1000);
}

json_t *json_from_strings(const struct strings *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_text(list->items[i]));
    return array;
}

const char *json_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

int64_t json_get_thousandths(const json_t *object, const char *key) {
    return json_thousandths_value(json_object_get(object, key));
}

int64_t json_thousandths_value(const json_t *number) {
    double thousandths = json_number_value(number) * 1000;
    if (fabs(thousandths) > 9e18)
        return 0;
    return (int64_t)(thousandths + (thousandths < 0 ? -0.5 : 0.5));
}

bool json_get_bool(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

void json_get_strings(const json_t *object, const char *key, struct strings *out) {
    json_array_strings(json_object_get(object, key), out);
}

void json_array_strings(const json_t *array, struct strings *out) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            strings_add(out, text);
    }
}
