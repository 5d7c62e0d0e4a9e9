/* Conveniences over jansson, and reading JSON and YAML as people save them. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/string_list.h"

enum { DOCUMENT_MAX_DEPTH = 64 };

static inline void drop_json(json_t **json) {
    json_decref(*json);
}

/* Parses a user's JSON in any encoding that text_decode takes. Refuses duplicate keys and nesting
 * deeper than 64; a syntax error names its line and column. */
bool json_parse(const char *data, size_t size, json_t **out, struct error *err);
/* Makes json_parse() refuse a text whose values take too much memory. Call it before any thread
 * starts. */
void json_limit_memory(void);
/* As json_parse(), one YAML document, which may be JSON. Scalars stay text as typed (3.10, 007,
 * no), except that plain null, ~ and nothing become null. Aliases and << are followed, within
 * bounds. */
bool yaml_parse(const char *data, size_t size, json_t **out, struct error *err);
/* Also notes in the object `lines` where each field stands: {"jobs[1].after[0]": 7}. The fields
 * within an alias are left out. */
bool yaml_parse_noting_lines(const char *data, size_t size, json_t *lines, json_t **out,
                             struct error *err);

/* Parses an object or an array so that writing it again changes no value: one that jansson cannot
 * hold is kept as its text, and so, within the members named in `keys`, is a number that we would
 * write otherwise. `keys` ends with NULL. Returns NULL for what is not JSON. */
json_t *json_load_verbatim(const char *text, const char *const *keys);
/* The JSON text of such a value; NULL for any other. */
const char *json_verbatim_text(const json_t *json);

/* Compact text, keys in their order, with 0.1 written as 0.1. */
char *json_to_text(const json_t *json);
void buffer_add_json(struct buffer *out, const json_t *json);
/* Adds valid UTF-8 as a JSON string, or null for NULL. */
void buffer_add_json_string(struct buffer *out, const char *text);

/* A string of any bytes, cleaned into valid UTF-8; null for NULL. */
json_t *json_text(const char *text);
/* Thousandths (an amount, or milliseconds as seconds) as a number: an integer when whole. */
json_t *json_thousandths(int64_t thousandths);
int64_t json_thousandths_value(const json_t *number);
json_t *json_from_strings(const struct strings *list);
/* Adds the strings among its elements. */
void json_array_strings(const json_t *array, struct strings *out);

/* Members of JSON that we wrote ourselves: NULL, 0 or false where missing or of another type. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_integer(const json_t *object, const char *key);
int64_t json_get_thousandths(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
void json_get_strings(const json_t *object, const char *key, struct strings *out);
