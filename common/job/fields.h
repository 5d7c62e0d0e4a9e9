/* Reading the members of a request's JSON objects by the API's conventions: null is "not given",
 * numbers and booleans may come as strings, and every error names the field. A reader leaves its
 * output as it is when the member is not given, so the caller sets the default first. */
#pragma once

#include "base/json.h"
#include "base/units.h"

/* An object of the request, or NULL for one that was not given, and where it stands. */
struct section {
    const json_t *object;
    const char *path; /* "resources"; "" for the request itself. */
};

/* A key that people write in place of the right one, which may stand at another level. */
struct key_hint {
    const char *written, *meant;
};

struct field_name {
    char text[160];
};

/* "resources.gpus", cut to fit and safe to print. */
struct field_name field_name(struct section section, const char *key);
/* Sets an ERROR_INVALID whose message starts with the field's name. */
PRINTF_LIKE(4, 5)
void field_error(struct error *err, struct section section, const char *key, const char *format,
                 ...);
#define fail_member(err, section, key, ...) (field_error(err, section, key, __VA_ARGS__), failed())

/* The request itself, which must be an object; `what` is "A job spec". */
bool section_of_request(const json_t *request, const char *what, struct section *out,
                        struct error *err);
/* The member `key`, an object, as a section at `path`, which must outlive it. */
bool field_section(struct section section, const char *key, const char *path, struct section *out,
                   struct error *err);
/* Refuses a key that is not in `known`, naming the nearest. Both lists end with NULL, and `hints`
 * may be NULL itself. */
bool fields_known(struct section section, const char *const *known, const struct key_hint *hints,
                  struct error *err);

/* The member, or NULL if it is missing or null. */
json_t *field_get(struct section section, const char *key);
/* Whether the member is "none", which clears a limit. */
bool field_is_none(struct section section, const char *key);

bool field_bool(struct section section, const char *key, bool *out, struct error *err);
bool field_integer(struct section section, const char *key, int64_t least, int64_t most,
                   int64_t *out, struct error *err);
/* In thousandths. */
bool field_amount(struct section section, const char *key, int64_t *out, struct error *err);
/* In bytes. A bare number under 1 MiB, other than 0, is refused with a request for its unit. */
bool field_memory(struct section section, const char *key, int64_t *out, struct error *err);
/* In milliseconds. */
bool field_duration(struct section section, const char *key, int64_t *out, struct error *err);
/* A duration above 0, or "none", which gives 0. */
bool field_time_limit(struct section section, const char *key, int64_t *out, struct error *err);
/* A string of 1 to `max_size` bytes without control characters, borrowed from the request. */
bool field_text(struct section section, const char *key, size_t max_size, const char **out,
                struct error *err);

/* A new reference to a string, or to a number's or boolean's text; NULL for anything else, and for
 * a string that holds a NUL. */
json_t *scalar_as_text(const json_t *value);
/* Whether valid UTF-8 is 1 to `max_size` bytes without control characters. */
bool text_is_label(const char *text, size_t max_size);
/* A limit as replies show it: null for 0. */
json_t *json_seconds_or_null(int64_t milliseconds);
