#include "protocol/message.h"

#include "base/text.h"
#include "job/inventory.h"
#include "job/spec.h"
#include "protocol/log_frames.h"

#define FOR_EACH_MESSAGE_FIELD(field, type)                                                        \
    for (const struct message_field *(field) = (type)->fields; (field)->key; (field)++)

/* The layout of every FIELD_MESSAGES member. */
struct __attribute__((may_alias)) list {
    char *items;
    size_t count;
};

static void *member_of(const void *message, const struct message_field *field) {
    return (char *)message + field->offset;
}

static void *item_at(const struct list *list, const struct message_field *field, size_t index) {
    return list->items + index * field->nested->size;
}

/* Encoding */

static void add_owned_json(struct buffer *out, json_t *json) {
    buffer_add_json(out, json);
    json_decref(json);
}

static void encode_text(const char *text, struct buffer *out) {
    if (text && !text_is_utf8(text, strlen(text)))
        add_owned_json(out, json_text(text));
    else
        buffer_add_json_string(out, text);
}

static json_t *slots_to_json(uint64_t slots) {
    json_t *list = json_array();
    for (int slot = 0; slot < MAX_NODE_GPUS; slot++)
        if (slots >> slot & 1)
            json_array_append_new(list, json_integer(slot));
    return list;
}

static json_t *integers_to_json(const struct integers *integers) {
    json_t *list = json_array();
    for (size_t i = 0; i < integers->count; i++)
        json_array_append_new(list, json_integer(integers->items[i]));
    return list;
}

static void encode_list(const struct message_field *field, const struct list *list,
                        struct buffer *out) {
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < list->count; i++) {
        buffer_add_text(out, i ? "," : "");
        message_encode(field->nested, item_at(list, field, i), out);
    }
    buffer_add_byte(out, ']');
}

static bool is_zero(const struct message_field *field, const char *member) {
    for (size_t i = 0; i < field->size; i++)
        if (member[i])
            return false;
    return true;
}

static void encode_value(const struct message_field *field, void *member, struct buffer *out) {
    const int64_t *number = member;
    const struct optional_bool *flag = member;
    const struct optional_integer *optional = member;
    void **pointer = member;
    switch (field->type) {
    case FIELD_TEXT:
        encode_text(*pointer, out);
        break;
    case FIELD_BOOL:
        buffer_add_json(out, json_boolean(*(bool *)member));
        break;
    case FIELD_OPTIONAL_BOOL:
        buffer_add_json(out, flag->present ? json_boolean(flag->value) : NULL);
        break;
    case FIELD_INTEGER:
        buffer_add_integer(out, *number);
        break;
    case FIELD_OPTIONAL_INTEGER:
        add_owned_json(out, optional->present ? json_integer(optional->value) : NULL);
        break;
    case FIELD_THOUSANDTHS:
        add_owned_json(out, json_thousandths(*number));
        break;
    case FIELD_TIME_LIMIT:
        add_owned_json(out, *number ? json_thousandths(*number) : NULL);
        break;
    case FIELD_STRINGS:
        add_owned_json(out, json_from_strings(member));
        break;
    case FIELD_INTEGERS:
        add_owned_json(out, integers_to_json(member));
        break;
    case FIELD_GPU_SLOTS:
        add_owned_json(out, slots_to_json(*(uint64_t *)member));
        break;
    case FIELD_LOG_OFFSETS:
        add_owned_json(out, json_pack("[III]", number[0], number[1], number[2]));
        break;
    case FIELD_MAP:
        buffer_add_json(out, *pointer);
        break;
    case FIELD_JSON_TEXT:
        buffer_add_text(out, *pointer ? *pointer : "null");
        break;
    case FIELD_SPEC:
        buffer_add_json(out, ((struct job_spec *)member)->accepted);
        break;
    case FIELD_MESSAGE:
        if (*pointer)
            message_encode(field->nested, *pointer, out);
        else
            buffer_add_text(out, "null");
        break;
    case FIELD_MESSAGES:
        encode_list(field, member, out);
        break;
    }
}

void message_encode(const struct message_type *type, const void *message, struct buffer *out) {
    buffer_add_byte(out, '{');
    size_t start = out->size;
    FOR_EACH_MESSAGE_FIELD (field, type) {
        if (field->presence == OMIT_EMPTY && is_zero(field, member_of(message, field)))
            continue;
        buffer_add_text(out, out->size > start ? ",\"" : "\"");
        buffer_add_text(out, field->key);
        buffer_add_text(out, "\":");
        encode_value(field, member_of(message, field), out);
    }
    buffer_add_byte(out, '}');
}

char *message_to_text(const struct message_type *type, const void *message) {
    struct buffer text = {0};
    message_encode(type, message, &text);
    return buffer_take(&text);
}

/* Decoding */

static bool has_type(const json_t *value, enum field_type type) {
    switch (type) {
    case FIELD_TEXT:
        return json_is_string(value);
    case FIELD_BOOL:
    case FIELD_OPTIONAL_BOOL:
        return json_is_boolean(value);
    case FIELD_INTEGER:
    case FIELD_OPTIONAL_INTEGER:
        return json_is_integer(value);
    case FIELD_THOUSANDTHS:
    case FIELD_TIME_LIMIT:
        return json_is_number(value);
    case FIELD_STRINGS:
    case FIELD_INTEGERS:
    case FIELD_GPU_SLOTS:
    case FIELD_MESSAGES:
        return json_is_array(value);
    case FIELD_LOG_OFFSETS:
        return json_is_integer(json_array_get(value, LOG_STDOUT)) &&
               json_is_integer(json_array_get(value, LOG_STDERR)) &&
               json_is_integer(json_array_get(value, LOG_SETUP));
    case FIELD_MAP:
    case FIELD_SPEC:
    case FIELD_MESSAGE:
        return json_is_object(value);
    case FIELD_JSON_TEXT:
        break;
    }
    return value && !json_is_null(value);
}

static uint64_t slots_from_json(const json_t *list) {
    uint64_t slots = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        slots |= UINT64_C(1) << (json_integer_value(json_array_get(list, i)) & (MAX_NODE_GPUS - 1));
    return slots;
}

static struct integers integers_from_json(const json_t *list) {
    struct integers integers = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        *APPEND(integers.items, integers.count) = json_integer_value(json_array_get(list, i));
    return integers;
}

static bool decode_list(const struct message_field *field, const json_t *array, struct list *list,
                        struct error *err) {
    list->count = json_array_size(array);
    list->items = xcalloc(list->count, field->nested->size);
    for (size_t i = 0; i < list->count; i++)
        if (!message_decode(field->nested, json_array_get(array, i), item_at(list, field, i), err))
            return false;
    return true;
}

static bool decode_value(const struct message_field *field, json_t *value, void *member,
                         struct error *err) {
    void **pointer = member;
    switch (field->type) {
    case FIELD_TEXT:
        *pointer = xstrdup(json_string_value(value));
        break;
    case FIELD_BOOL:
        *(bool *)member = json_is_true(value);
        break;
    case FIELD_OPTIONAL_BOOL:
        *(struct optional_bool *)member = (struct optional_bool){true, json_is_true(value)};
        break;
    case FIELD_INTEGER:
        *(int64_t *)member = json_integer_value(value);
        break;
    case FIELD_OPTIONAL_INTEGER:
        *(struct optional_integer *)member =
            (struct optional_integer){true, json_integer_value(value)};
        break;
    case FIELD_THOUSANDTHS:
    case FIELD_TIME_LIMIT:
        *(int64_t *)member = json_thousandths_value(value);
        break;
    case FIELD_STRINGS:
        json_array_strings(value, member);
        break;
    case FIELD_INTEGERS:
        *(struct integers *)member = integers_from_json(value);
        break;
    case FIELD_GPU_SLOTS:
        *(uint64_t *)member = slots_from_json(value);
        break;
    case FIELD_LOG_OFFSETS:
        for (size_t stream = 0; stream < LOG_STREAM_COUNT; stream++)
            ((int64_t *)member)[stream] = json_integer_value(json_array_get(value, stream));
        break;
    case FIELD_MAP:
        *pointer = json_incref(value);
        break;
    case FIELD_JSON_TEXT:
        *pointer = json_to_text(value);
        break;
    case FIELD_SPEC:
        return job_spec_decode(value, member, err);
    case FIELD_MESSAGE:
        *pointer = xcalloc(1, field->nested->size);
        return message_decode(field->nested, value, *pointer, err);
    case FIELD_MESSAGES:
        return decode_list(field, value, member, err);
    }
    return true;
}

static bool decode_field(const struct message_type *type, const struct message_field *field,
                         const json_t *json, void *out, struct error *err) {
    json_t *value = json_object_get(json, field->key);
    if (has_type(value, field->type))
        return decode_value(field, value, member_of(out, field), err);
    if (field->presence != REQUIRED)
        return true;
    if (type->error_message)
        return message_refuse(type, err);
    return fail(err, ERROR_INVALID, "The message %s lacks a valid \"%s\".", type->name, field->key);
}

bool message_refuse(const struct message_type *type, struct error *err) {
    return fail_field(err, type->error_field, "%s", type->error_message);
}

bool message_decode(const struct message_type *type, const json_t *json, void *out,
                    struct error *err) {
    memset(out, 0, type->size);
    FOR_EACH_MESSAGE_FIELD (field, type) {
        if (!decode_field(type, field, json, out, err)) {
            message_clear(type, out);
            return false;
        }
    }
    return true;
}

bool message_parse(const struct message_type *type, const char *text, void *out,
                   struct error *err) {
    OWNED(drop_json) json_t *json = text ? json_loads(text, 0, NULL) : NULL;
    return message_decode(type, json, out, err);
}

/* Clearing */

static void clear_value(const struct message_field *field, void *member) {
    void **pointer = member;
    struct list *list = member;
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_JSON_TEXT:
    case FIELD_INTEGERS:
        free(*pointer);
        break;
    case FIELD_STRINGS:
        strings_clear(member);
        break;
    case FIELD_SPEC:
        job_spec_clear(member);
        break;
    case FIELD_MAP:
        json_decref(*pointer);
        break;
    case FIELD_MESSAGE:
        message_free(field->nested, *pointer);
        break;
    case FIELD_MESSAGES:
        for (size_t i = 0; i < list->count; i++)
            message_clear(field->nested, item_at(list, field, i));
        free(list->items);
        break;
    default:
        break;
    }
}

void message_clear(const struct message_type *type, void *message) {
    FOR_EACH_MESSAGE_FIELD (field, type)
        clear_value(field, member_of(message, field));
    memset(message, 0, type->size);
}

void message_free(const struct message_type *type, void *message) {
    if (message)
        message_clear(type, message);
    free(message);
}
