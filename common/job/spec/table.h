/* The table of the spec's fields, and the parsers that it names. For job/ only. */
#pragma once

#include "job/fields.h"
#include "job/shape.h"

/* Linux's limit on one argument or one NAME=value. */
#define MAX_EXEC_STRING 131071
#define MAX_NAME_SIZE 64
#define MAX_LABEL_SIZE 255
#define MAX_PATH_SIZE 4095
#define MAX_PRIORITY 1000000

enum spec_section { TOP_LEVEL, RESOURCES, RUNTIME_ENV };

/* A field's accepted form, and the type of its member. */
enum value_type {
    VALUE_TEXT,         /* char *, from a string or null */
    VALUE_FLAG,         /* bool */
    VALUE_CHOICE,       /* bool: whether a string is the second of two `choices` */
    VALUE_INTEGER,      /* int64_t; null is 0 */
    VALUE_THOUSANDTHS,  /* Likewise, of an amount or of seconds */
    VALUE_LIST,         /* struct strings */
    VALUE_TEXT_OR_LIST, /* struct text_or_list */
    VALUE_AMOUNTS,      /* struct named_amounts */
    VALUE_SELECTOR,     /* struct selector */
    VALUE_DEPENDENCIES, /* struct dependencies */
    VALUE_MOUNTS,       /* struct job_mounts */
    VALUE_WEBHOOK,      /* char *: its URL */
    VALUE_OBJECT,       /* json_t *, from an object */
    VALUE_ANY,          /* json_t *, or NULL for null */
    VALUE_SECRET,       /* Never stored: its parser fills the member. */
};

struct spec_field;

/* What a parser has to go on. */
struct field_input {
    const struct spec_field *field;
    struct section given; /* The request's object that may have the field. */
    json_t *accepted;     /* That object's accepted form, so far or before a patch. */
    const struct queue_settings *queue;
    bool admin;
    struct job_spec *spec; /* Only for secrets. */
};

/* Yields the accepted form of in->field. The caller releases *out even after an error. */
typedef bool field_parser(const struct field_input *in, json_t **out, struct error *err);

struct spec_field {
    enum spec_section section;
    const char *name;
    enum value_type type;
    field_parser *parse;
    size_t in_spec;  /* IN_SPEC(member), if C reads it. */
    size_t in_shape; /* IN_SHAPE(member), if it affects placement. */
    enum tool needs; /* What a node must have for a job that gives it. */
    enum patch_scope patch;
    int64_t by_default; /* Of a number or a flag; other types are null or empty by default. */
    int64_t least, most;
    const char *choices[2]; /* The first is the default, which `needs` nothing. */
    enum {
        STORED_ALWAYS,
        /* A field that a later release adds must be so, since stored specs lack it. */
        STORED_IF_GIVEN,
        /* Its parser also runs if it is not given. */
        PARSED_ALWAYS,
        /* Likewise, and again when a patch moves the job, as the queue decides on it. */
        PARSED_FOR_QUEUE,
        /* Likewise, but of a later release: its parser may yield NULL, and stored specs lack it. */
        OPTIONAL_FOR_QUEUE,
    } presence;
};

/* Offsets count from 1, so that 0 is none. */
#define IN_SPEC(member) (offsetof(struct job_spec, member) + 1)
#define IN_SHAPE(member) (offsetof(struct shape, member) + 1)

static inline void *member_at(const void *record, size_t offset) {
    return (char *)record + offset - 1;
}

/* In the order of the stored text. A row without a name ends it. */
extern const struct spec_field spec_fields[];
#define FOR_EACH_FIELD(field)                                                                      \
    for (const struct spec_field *(field) = spec_fields; (field)->name; (field)++)

/* Where each key of a spec belongs, and other tools' names for it. */
extern const struct key_hint spec_key_hints[];

/* values.c */

/* In a whole accepted spec; NULL if it is missing. */
json_t *spec_field_value(const struct spec_field *field, const json_t *accepted);
json_t *value_default(const struct spec_field *field);
/* `value` may be NULL. False if it has the wrong type. */
bool value_decode(const struct spec_field *field, json_t *value, void *member);
/* Of the types that a shape has; NULL for one that is zero or empty. */
json_t *value_encode(const struct spec_field *field, const void *member);
void value_clear(const struct spec_field *field, void *member);

/* parse.c */

/* Checks the keys that in->given has of a section, and sets them in in->accepted; what that lacks
 * afterwards gets its default. */
bool section_apply(enum spec_section section, const struct field_input *in, struct error *err);

/* The parsers, by file. */

field_parser parse_entrypoint, parse_label, parse_integer, parse_flag, parse_limit, parse_launcher,
    parse_queue_name, parse_priority, parse_time_limit, parse_stop_grace, parse_choice, parse_keep,
    parse_metadata, parse_secrets;
field_parser parse_resources, parse_cpus, parse_gpus, parse_memory, parse_gpu_model, parse_custom,
    parse_selector;
field_parser parse_runtime_env, parse_working_dir, parse_path, parse_py_modules, parse_pip,
    parse_list, parse_conda, parse_python, parse_env_vars, parse_build_vars, parse_selection;
field_parser parse_image, parse_sandbox;
field_parser parse_outputs, parse_after;
field_parser parse_mounts, parse_datasets;
field_parser parse_sweep;
field_parser parse_resume_from, parse_checkpoint_interval;
field_parser parse_stall_after, parse_on_hang;
field_parser parse_warn_signal, parse_debug_hold, parse_preemptible;
field_parser parse_start_at;
field_parser parse_webhook;
field_parser parse_source;
field_parser parse_metrics;

/* What they share with each other, and with a queue's settings. */

/* job_spec_wants_walls, of an accepted form that may be unfinished. */
bool accepted_wants_walls(const json_t *accepted);
/* Checks the keys that are given, and sets them in `resources`, an accepted form or empty. */
bool resources_apply(struct section given, json_t *resources, struct error *err);
/* The accepted form of the member `node_selector`: each rule a string, a list, or {"not": ...}. */
bool selector_parse(struct section parent, json_t **out, struct error *err);
/* An object of variables as strings. No error quotes a value, since it may be a secret. */
bool variables_parse(struct section given, json_t **out, struct error *err);
bool variable_parse(struct section given, const char *name, const json_t *value, json_t **out,
                    struct error *err);
/* A list of strings, numbers or booleans as a list of strings, each fit to be an argument. */
bool text_list_parse(struct section section, const char *key, json_t **out, struct error *err);
