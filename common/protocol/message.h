/* Converts a struct to and from a JSON object, by a table of its fields. A message's encoder and
 * decoder read the same table, so they cannot disagree.
 *
 * A decoded struct owns its members, and message_clear frees them. One that is filled in only to be
 * encoded may borrow them. Decoding ignores unknown keys, since the sender may be a later release.
 */
#pragma once

#include <string.h>

#include "base/json.h"

struct optional_bool {
    bool present, value;
};

struct optional_integer {
    bool present;
    int64_t value;
};

struct integers {
    int64_t *items;
    size_t count;
};

/* The type of the member, and its form in JSON where that is not obvious. */
enum field_type {
    FIELD_TEXT,             /* const char *; bytes that are not UTF-8 are replaced */
    FIELD_BOOL,             /* bool */
    FIELD_OPTIONAL_BOOL,    /* struct optional_bool */
    FIELD_INTEGER,          /* int64_t */
    FIELD_OPTIONAL_INTEGER, /* struct optional_integer */
    FIELD_THOUSANDTHS,      /* int64_t: an amount, or milliseconds as seconds */
    FIELD_TIME_LIMIT,       /* Likewise, with null for 0 */
    FIELD_STRINGS,          /* struct strings */
    FIELD_INTEGERS,         /* struct integers */
    FIELD_GPU_SLOTS,        /* uint64_t: a bit mask, as a list of numbers */
    FIELD_LOG_OFFSETS,      /* struct log_offsets */
    FIELD_MAP,              /* json_t *: an object whose keys are the user's */
    FIELD_JSON_TEXT,        /* const char *: any value, which the encoder splices in unparsed */
    FIELD_SPEC,             /* struct job_spec, in its accepted form */
    FIELD_MESSAGE,          /* A pointer to a `nested` struct */
    FIELD_MESSAGES,         /* A struct of `items`, which are `nested`, and their `count` */
};

enum field_presence {
    REQUIRED,   /* The decoder refuses a message in which it is missing, null or mistyped. */
    OPTIONAL,   /* In those cases the member stays zero. */
    OMIT_EMPTY, /* Likewise, and the encoder leaves out a member that is zero. */
};

struct message_field {
    const char *key;
    size_t offset, size;
    enum field_type type;
    enum field_presence presence;
    const struct message_type *nested;
};

struct message_type {
    const char *name;
    size_t size;
    const struct message_field *fields;
    /* Optional: the error for a missing field, in place of one that names the key. */
    const char *error_field, *error_message;
};

/* These begin a row of a table: FIELD_AS where the key is not the member's name. */
#define FIELD(tag, member) FIELD_AS(tag, member, #member)
#define FIELD_AS(tag, member, name)                                                                \
    .key = (name), .offset = offsetof(struct tag, member),                                         \
    .size = sizeof(__typeof__(((struct tag *)0)->member))

/* Begins the initializer of a message_type, given the struct's tag and the rows. */
#define MESSAGE(tag, ...)                                                                          \
    .name = #tag, .size = sizeof(struct tag), .fields = (const struct message_field[]) {           \
        __VA_ARGS__, {                                                                             \
            0                                                                                      \
        }                                                                                          \
    }

/* A `struct TAG` on the heap, with the given initializers: for a FIELD_MESSAGE that is owned. */
#define NEW(tag, ...)                                                                              \
    ((struct tag *)memcpy(xcalloc(1, sizeof(struct tag)), &(struct tag){__VA_ARGS__},              \
                          sizeof(struct tag)))

/* Adds one line of JSON. */
void message_encode(const struct message_type *type, const void *message, struct buffer *out);
char *message_to_text(const struct message_type *type, const void *message);
/* Overwrites *out, which needs no clearing after a failure. */
bool message_decode(const struct message_type *type, const json_t *json, void *out,
                    struct error *err);
/* Likewise from text, of which NULL is none. */
bool message_parse(const struct message_type *type, const char *text, void *out, struct error *err);
/* Fails with the type's own error. */
bool message_refuse(const struct message_type *type, struct error *err);
void message_clear(const struct message_type *type, void *message);
/* Clears and frees one from the heap, which may be NULL. */
void message_free(const struct message_type *type, void *message);
