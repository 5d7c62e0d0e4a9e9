/* The parsers of the spec's top-level fields, and those that any section may use. */
#include <string.h>

#include "base/text.h"
#include "job/spec/table.h"

/* Half of what Linux allows by default, which leaves room for the worker's own variables. */
#define MAX_EXEC_TOTAL MIB

bool parse_integer(const struct field_input *in, json_t **out, struct error *err) {
    int64_t number;
    if (!field_integer(in->given, in->field->name, in->field->least, in->field->most, &number, err))
        return false;
    *out = json_integer(number);
    return true;
}

bool parse_flag(const struct field_input *in, json_t **out, struct error *err) {
    bool on;
    if (!field_bool(in->given, in->field->name, &on, err))
        return false;
    *out = json_boolean(on);
    return true;
}

bool parse_limit(const struct field_input *in, json_t **out, struct error *err) {
    int64_t limit;
    if (!field_time_limit(in->given, in->field->name, &limit, err))
        return false;
    *out = json_seconds_or_null(limit);
    return true;
}

bool parse_choice(const struct field_input *in, json_t **out, struct error *err) {
    const char *const *choices = in->field->choices;
    *out = json_incref(field_get(in->given, in->field->name));
    const char *given = json_string_value(*out);
    return text_equal(given, choices[0]) || text_equal(given, choices[1]) ||
           fail_member(err, in->given, in->field->name, "must be \"%s\" or \"%s\".", choices[0],
                       choices[1]);
}

bool parse_label(const struct field_input *in, json_t **out, struct error *err) {
    const json_t *given = field_get(in->given, in->field->name);
    const char *text;
    *out = scalar_as_text(given);
    /* A customer's number serves as a share key. */
    return json_is_integer(given) ||
           field_text(in->given, in->field->name, MAX_LABEL_SIZE, &text, err);
}

bool parse_entrypoint(const struct field_input *in, json_t **out, struct error *err) {
    struct section request = in->given;
    const json_t *given = field_get(request, "entrypoint");
    OWNED(drop_json) json_t *entrypoint = json_is_string(given) ? scalar_as_text(given) : NULL;
    if (json_is_array(given) && !text_list_parse(request, "entrypoint", &entrypoint, err))
        return false;
    const char *first =
        json_string_value(json_is_array(entrypoint) ? json_array_get(entrypoint, 0) : entrypoint);
    if (!first || !first[strspn(first, " \t\r\n")])
        return fail_member(err, request, "entrypoint",
                           "must be the command to run: a shell line such as \"python train.py\", "
                           "or a list of words.");
    if (json_string_length(entrypoint) > MAX_EXEC_STRING)
        return fail_member(err, request, "entrypoint",
                           "is longer than the %d bytes that Linux allows an argument. Put the "
                           "script in a file in the working dir.",
                           MAX_EXEC_STRING);
    *out = TAKE(entrypoint);
    return true;
}

bool parse_launcher(const struct field_input *in, json_t **out, struct error *err) {
    *out = json_incref(field_get(in->given, "launcher"));
    const char *launcher = json_string_value(*out);
    return text_equal(launcher, "ray") || text_equal(launcher, "mpi") ||
           fail_member(err, in->given, "launcher",
                       "must be \"ray\" or \"mpi\". torchrun needs none: run it as the command.");
}

bool parse_queue_name(const struct field_input *in, json_t **out, struct error *err) {
    const json_t *given = field_get(in->given, "queue");
    if (given && !name_is_valid(json_string_value(given)))
        return fail_member(err, in->given, "queue",
                           "must be a queue's name: up to %d letters, digits and \"._@-\".",
                           MAX_NAME_SIZE);
    *out = json_string(in->queue->name);
    return true;
}

bool parse_priority(const struct field_input *in, json_t **out, struct error *err) {
    const json_t *before = json_object_get(in->accepted, "priority");
    int64_t priority = before ? json_integer_value(before) : min_i64(0, in->queue->max_priority);
    if (!field_integer(in->given, "priority", -MAX_PRIORITY, MAX_PRIORITY, &priority, err))
        return false;
    if (priority > in->queue->max_priority && !in->admin) {
        field_error(err, in->given, "priority",
                    "is %lld, but queue %s allows at most %d. Lower it, or ask an admin.",
                    (long long)priority, in->queue->name, in->queue->max_priority);
        err->kind = ERROR_FORBIDDEN;
        return false;
    }
    *out = json_integer(priority);
    return true;
}

bool parse_time_limit(const struct field_input *in, json_t **out, struct error *err) {
    int64_t limit = json_get_thousandths(in->accepted, "time_limit");
    int64_t most = in->queue->max_time_limit;
    if (!limit)
        limit = in->queue->default_time_limit ? in->queue->default_time_limit : most;
    if (!field_time_limit(in->given, "time_limit", &limit, err))
        return false;
    if (most && (!limit || limit > most))
        return fail_member(err, in->given, "time_limit",
                           "is %s, but queue %s allows at most %s. Lower it, or use another queue.",
                           limit ? format_duration(limit).text : "none", in->queue->name,
                           format_duration(most).text);
    *out = json_seconds_or_null(limit);
    return true;
}

bool parse_stop_grace(const struct field_input *in, json_t **out, struct error *err) {
    int64_t grace;
    if (!field_duration(in->given, "stop_grace", &grace, err))
        return false;
    *out = json_thousandths(grace);
    return grace <= in->field->most ||
           fail_member(err, in->given, "stop_grace", "may be at most %s.",
                       format_duration(in->field->most).text);
}

/* Seconds, or "none" for ever. The default, null, leaves it to the server. */
bool parse_keep(const struct field_input *in, json_t **out, struct error *err) {
    int64_t keep = -1;
    if (!field_is_none(in->given, "keep") && !field_duration(in->given, "keep", &keep, err))
        return false;
    *out = keep < 0 ? json_string("none") : json_thousandths(keep);
    return true;
}

bool parse_metadata(const struct field_input *in, json_t **out, struct error *err) {
    struct section given;
    if (!field_section(in->given, "metadata", "metadata", &given, err))
        return false;
    if (json_object_size(given.object) > MAX_METADATA_KEYS)
        return fail_member(err, in->given, "metadata", "may have at most %d keys.",
                           MAX_METADATA_KEYS);
    OWNED(drop_json) json_t *metadata = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)given.object, key, value) {
        if (!text_is_label(key, MAX_LABEL_SIZE))
            return fail_member(err, in->given, "metadata",
                               "needs keys of 1 to %d bytes on one line.", MAX_LABEL_SIZE);
        if (json_is_null(value))
            continue;
        json_t *text = scalar_as_text(value);
        if (json_object_set_new(metadata, key, text) != 0 ||
            json_string_length(text) > MAX_METADATA_VALUE)
            return fail_member(err, given, key,
                               "must be a string of at most %d bytes without NUL, a number or a "
                               "boolean.",
                               MAX_METADATA_VALUE);
    }
    *out = TAKE(metadata);
    return true;
}

/* What a string, a list of strings or an object of variables takes of exec's room. */
static size_t exec_size(const json_t *json) {
    const size_t overhead = sizeof(char *) + 2;
    size_t size = json_string_length(json), index;
    const char *name;
    json_t *value;
    json_array_foreach (json, index, value) {
        size += json_string_length(value) + overhead;
    }
    json_object_foreach ((json_t *)json, name, value) {
        size += strlen(name) + json_string_length(value) + overhead;
    }
    return size;
}

static bool check_variables(const json_t *accepted, struct section secrets, struct error *err) {
    const json_t *env = json_object_get(accepted, "runtime_env");
    const json_t *env_vars = json_object_get(env, "env_vars");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)secrets.object, name, value) {
        if (json_object_get(env_vars, name))
            return fail_member(err, secrets, name,
                               "is also among runtime_env.env_vars, where anyone who sees the job "
                               "can read it. Keep one of the two.");
    }
    size_t arguments = exec_size(json_object_get(accepted, "entrypoint"));
    size_t variables = exec_size(env_vars) + exec_size(secrets.object);
    if (arguments + variables <= MAX_EXEC_TOTAL)
        return true;
    return fail_field(err, arguments > variables ? "entrypoint" : "runtime_env.env_vars",
                      "The command and its variables come to %s; the limit is %s. Put large "
                      "values in files in the working dir.",
                      format_size((int64_t)(arguments + variables)).text,
                      format_size(MAX_EXEC_TOTAL).text);
}

bool parse_secrets(const struct field_input *in, json_t **out, struct error *err) {
    (void)out;
    struct section given;
    return field_section(in->given, "secrets", "secrets", &given, err) &&
           variables_parse(given, &in->spec->secrets, err) &&
           check_variables(in->accepted, (struct section){in->spec->secrets, given.path}, err);
}
