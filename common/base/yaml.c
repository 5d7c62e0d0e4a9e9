/* YAML read into JSON values. It works from libyaml's events, so that depth and size are refused
 * as they grow, and an alias can only name what is complete: there are no cycles. */
#include "base/json.h"

#include <string.h>
#include <yaml.h>

#include "base/text.h"
#include "base/units.h"

/* Bounds what aliases may add, counting each value as its text plus a fixed cost. */
#define ALIAS_BUDGET (8 * MIB)
#define VALUE_COST 64
#define LONGEST_NOTED_FIELD 256

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors;
    int64_t budget;
    json_t *lines;       /* Or NULL. */
    struct buffer field; /* Of the value that is being read. */
};

static bool read_value(struct reader *reader, int depth, json_t **out, struct error *err);

static void reader_clear(struct reader *reader) {
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    json_decref(reader->anchors);
    buffer_clear(&reader->field);
}

static void note_line(struct reader *reader, yaml_mark_t mark) {
    if (reader->lines && reader->field.size <= LONGEST_NOTED_FIELD)
        json_object_set_new(reader->lines, buffer_text(&reader->field),
                            json_integer((json_int_t)mark.line + 1));
}

static bool fail_at(yaml_mark_t mark, const char *problem, struct error *err) {
    return fail(err, ERROR_INVALID, "This is not valid YAML (line %zu, column %zu): %s.",
                mark.line + 1, mark.column + 1, problem);
}

static bool advance(struct reader *reader, struct error *err) {
    yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(parser, &reader->event))
        return true;
    const char *problem = parser->problem ? parser->problem : "it cannot be read";
    yaml_mark_t mark = parser->problem_mark;
    if (parser->error == YAML_READER_ERROR) { /* These come with an offset instead of a mark. */
        const unsigned char *text = parser->input.string.start;
        for (size_t i = 0; i < parser->problem_offset && text[i]; i++) {
            mark.line += text[i] == '\n';
            mark.column = text[i] == '\n' ? 0 : mark.column + 1;
        }
    } else if (strstr(problem, "tab char") ||
               (parser->buffer.pointer && *parser->buffer.pointer == '\t'))
        problem = "a tab cannot indent a line, so use spaces";
    else if (parser->buffer.pointer && *parser->buffer.pointer == '`')
        problem =
            "a backquote cannot start a value, so remove the ``` lines that were copied with it";
    else if (strstr((const char *)parser->input.string.start, ":\u00a0"))
        problem = "a colon at or before this place has a no-break space after it, so retype that";
    return fail_at(mark, problem, err);
}

/* Whether a copy of the value stays within the depth and the budget. */
static bool afford(struct reader *reader, json_t *value, int depth) {
    reader->budget -= VALUE_COST + (int64_t)json_string_length(value);
    if (reader->budget < 0 || depth > DOCUMENT_MAX_DEPTH)
        return false;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!afford(reader, json_array_get(value, i), depth + 1))
            return false;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        reader->budget -= (int64_t)strlen(json_object_iter_key(at));
        if (!afford(reader, json_object_iter_value(at), depth + 1))
            return false;
    }
    return true;
}

static bool read_alias(struct reader *reader, int depth, json_t **out, struct error *err) {
    const yaml_event_t *event = &reader->event;
    json_t *value = json_object_get(reader->anchors, (const char *)event->data.alias.anchor);
    if (!value)
        return fail_at(event->start_mark,
                       "this alias names no earlier anchor; quote a value that starts with *", err);
    if (!afford(reader, value, depth))
        return fail_at(event->start_mark, "its aliases expand to too much", err);
    *out = json_deep_copy(value);
    return true;
}

static bool read_scalar(const yaml_event_t *event, json_t **out, struct error *err) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length)
        return fail_at(event->start_mark, "text may not contain \\0", err);
    bool is_null = false;
    for (size_t i = 0; i < COUNT_OF(nulls) && event->data.scalar.plain_implicit; i++)
        is_null = is_null || text_equal(text, nulls[i]);
    *out = json_text(is_null ? NULL : text);
    return true;
}

static bool read_items(struct reader *reader, int depth, json_t *array, struct error *err) {
    while (advance(reader, err)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        size_t outer = reader->field.size;
        buffer_printf(&reader->field, "[%zu]", json_array_size(array));
        note_line(reader, reader->event.start_mark);
        json_t *item = NULL;
        if (!read_value(reader, depth, &item, err))
            return false;
        buffer_truncate(&reader->field, outer);
        json_array_append_new(array, item);
    }
    return false;
}

/* What `<<` names, one mapping or a list of them; the earlier wins. */
static bool merge(json_t *inherited, json_t *source) {
    if (!json_is_array(source))
        return json_object_update_missing(inherited, source) == 0;
    for (size_t i = 0; i < json_array_size(source); i++)
        if (json_object_update_missing(inherited, json_array_get(source, i)) != 0)
            return false;
    return true;
}

static bool read_member(struct reader *reader, int depth, json_t *object, json_t *inherited,
                        struct error *err) {
    const yaml_event_t *event = &reader->event;
    yaml_mark_t mark = event->start_mark;
    if (event->type != YAML_SCALAR_EVENT ||
        strlen((const char *)event->data.scalar.value) != event->data.scalar.length)
        return fail_at(mark, "a key must be plain text; quote a value that starts with {", err);
    OWNED(drop_memory) char *key = xstrdup((const char *)event->data.scalar.value);
    bool merges = event->data.scalar.plain_implicit && text_equal(key, "<<");
    if (json_object_get(object, key)) {
        OWNED(drop_memory) char *problem = xasprintf("duplicate key \"%.200s\"", key);
        return fail_at(mark, problem, err);
    }
    size_t outer = reader->field.size;
    buffer_printf(&reader->field, "%s%s", outer ? "." : "", key);
    note_line(reader, mark);
    OWNED(drop_json) json_t *value = NULL;
    if (!advance(reader, err) || !read_value(reader, depth, &value, err))
        return false;
    buffer_truncate(&reader->field, outer);
    if (merges)
        return merge(inherited, value) || fail_at(mark, "<< can merge only mappings", err);
    return json_object_set(object, key, value) == 0 || fail_at(mark, "a key must be text", err);
}

static bool read_members(struct reader *reader, int depth, json_t *object, struct error *err) {
    OWNED(drop_json) json_t *inherited = json_object();
    while (advance(reader, err)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            json_object_update_missing(object, inherited);
            return true;
        }
        if (!read_member(reader, depth, object, inherited, err))
            return false;
    }
    return false;
}

/* Reads the value that starts at the current event. */
static bool read_value(struct reader *reader, int depth, json_t **out, struct error *err) {
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth, out, err);
    bool scalar = event->type == YAML_SCALAR_EVENT, list = event->type == YAML_SEQUENCE_START_EVENT;
    if (!scalar && depth >= DOCUMENT_MAX_DEPTH)
        return fail(err, ERROR_INVALID, "The YAML is nested more than %d levels deep (line %zu).",
                    DOCUMENT_MAX_DEPTH, event->start_mark.line + 1);
    const yaml_char_t *name = scalar ? event->data.scalar.anchor
                              : list ? event->data.sequence_start.anchor
                                     : event->data.mapping_start.anchor;
    OWNED(drop_memory) char *anchor = xstrdup((const char *)name);
    OWNED(drop_json) json_t *value = scalar ? NULL : list ? json_array() : json_object();
    if (!(scalar ? read_scalar(event, &value, err)
          : list ? read_items(reader, depth + 1, value, err)
                 : read_members(reader, depth + 1, value, err)))
        return false;
    if (anchor)
        json_object_set(reader->anchors, anchor, value);
    *out = TAKE(value);
    return true;
}

/* Empty documents, as a trailing "---" makes, do not count. */
static bool read_stream(struct reader *reader, json_t **out, struct error *err) {
    OWNED(drop_json) json_t *root = json_null();
    while (advance(reader, err)) {
        if (reader->event.type == YAML_STREAM_END_EVENT) {
            *out = TAKE(root);
            return true;
        }
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        yaml_mark_t mark = reader->event.start_mark;
        OWNED(drop_json) json_t *document = NULL;
        if (!advance(reader, err) || !read_value(reader, 0, &document, err))
            return false;
        if (json_is_null(root))
            root = TAKE(document);
        else if (!json_is_null(document))
            return fail_at(mark, "a second document starts here, and only one is allowed", err);
    }
    return false;
}

/* JSON's numbers and booleans as the text that YAML would have given. */
static json_t *scalars_as_text(json_t *value) {
    if (json_is_number(value) || json_is_boolean(value)) {
        OWNED(drop_memory) char *text = json_to_text(value);
        return json_string(text);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i, scalars_as_text(json_array_get(value, i)));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_iter_set_new(value, at, scalars_as_text(json_object_iter_value(at)));
    return json_incref(value);
}

bool yaml_parse(const char *data, size_t size, json_t **out, struct error *err) {
    return yaml_parse_noting_lines(data, size, NULL, out, err);
}

bool yaml_parse_noting_lines(const char *data, size_t size, json_t *lines, json_t **out,
                             struct error *err) {
    OWNED(drop_memory) char *text = NULL;
    if (!text_decode(data, size, &text, err))
        return false;
    OWNED(reader_clear)
    struct reader reader = {.anchors = json_object(), .budget = ALIAS_BUDGET, .lines = lines};
    if (!yaml_parser_initialize(&reader.parser))
        return fail(err, ERROR_INTERNAL, "There is no memory to read YAML.");
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    if (read_stream(&reader, out, err))
        return true;

    /* libyaml refuses some valid JSON, such as the surrogate pairs that Python writes. */
    OWNED(drop_json) json_t *json = NULL;
    struct error not_json;
    if (!json_parse(text, strlen(text), &json, &not_json))
        return false;
    *out = scalars_as_text(json);
    return true;
}
