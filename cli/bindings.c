/* Building requests from flags and files. */
#include "cli/bindings.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_FILE_SIZE (16 * MIB)

bool object_within(json_t *object, const char *key, json_t **out, struct error *err) {
    json_t *inner = json_object_get(object, key);
    if (!inner || json_is_null(inner))
        json_object_set_new(object, key, inner = json_object());
    if (!json_is_object(inner))
        return fail_usage(err, "%s must be a mapping of keys and values.", key);
    *out = inner;
    return true;
}

/* The flag's values as text; a switch's is "true" or "false". */
static void given_values(const struct cli *cli, const struct flag *flag, struct strings *out) {
    const struct arguments *arguments = &cli->arguments;
    const char *last = arguments_value(arguments, flag->name);
    for (size_t i = 0; flag->type == FLAG_LIST && i < arguments->given_count; i++)
        if (arguments->given[i].flag == flag)
            strings_add(out, arguments->given[i].value);
    if (last && (flag->type == FLAG_SWITCH || flag->type == FLAG_TEXT))
        strings_add(out, last);
}

static json_t *selector_rule(const char *text, bool negated) {
    OWNED(strings_clear) struct strings values = {0};
    strings_split(&values, text, ',');
    json_t *rule = values.count == 1 ? json_string(text) : json_from_strings(&values);
    return negated ? json_pack("{s:o}", "not", rule) : rule;
}

static bool add_pair(const struct flag *flag, enum binding_form form, const char *pair,
                     json_t *object, struct error *err) {
    if (form == BIND_SELECTOR && text_equal(pair, "none"))
        return json_object_clear(object) == 0;
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair)
        return fail_usage(err, "--%s takes %s, not \"%s\".", flag->name, flag->value, pair);
    bool negated = form == BIND_SELECTOR && equals[-1] == '!';
    OWNED(drop_memory) char *key = xstrndup(pair, (size_t)(equals - pair) - negated);
    json_object_set_new(object, key,
                        form == BIND_SELECTOR ? selector_rule(equals + 1, negated)
                                              : json_string(equals + 1));
    return true;
}

static bool apply(const struct binding *binding, const struct flag *flag,
                  const struct strings *values, json_t *request, struct error *err) {
    for (size_t i = 0; i < values->count; i++)
        if (!text_is_utf8(values->items[i], strlen(values->items[i])))
            return fail_usage(err, "The value of --%s is not UTF-8 text.", flag->name);
    OWNED(strings_clear) struct strings keys = {0};
    strings_split(&keys, binding->path, '.');
    bool pairs = binding->form == BIND_PAIRS || binding->form == BIND_SELECTOR;
    json_t *object = request;
    for (size_t i = 0; i < keys.count - !pairs; i++)
        if (!object_within(object, keys.items[i], &object, err))
            return false;
    for (size_t i = 0; pairs && i < values->count; i++)
        if (!add_pair(flag, binding->form, values->items[i], object, err))
            return false;
    bool is_on = text_equal(values->items[0], "true");
    if (!pairs)
        json_object_set_new(object, keys.items[keys.count - 1],
                            flag->type == FLAG_LIST ? json_from_strings(values)
                            : flag->type == FLAG_SWITCH
                                ? json_boolean(is_on != (binding->form == BIND_FALSE))
                                : json_string(values->items[0]));
    return true;
}

bool bindings_apply(const struct cli *cli, const struct binding *bindings, json_t *request,
                    struct error *err) {
    for (const struct binding *binding = bindings; binding->flag; binding++) {
        const struct flag *flag = flag_named(cli->command->tables, binding->flag);
        OWNED(strings_clear) struct strings values = {0};
        if (flag)
            given_values(cli, flag, &values);
        if (values.count && !apply(binding, flag, &values, request, err))
            return false;
    }
    return true;
}

bool fail_naming_flag(const struct cli *cli, const struct binding *bindings, struct error *err) {
    for (const struct binding *binding = bindings; binding->flag; binding++) {
        const struct flag *flag = flag_named(cli->command->tables, binding->flag);
        if (!flag || !text_equal(err->field, binding->path) ||
            !text_starts_with(err->message, err->field))
            continue;
        OWNED(strings_clear) struct strings values = {0};
        given_values(cli, flag, &values);
        if (values.count == 0)
            continue;
        struct error cause = *err;
        error_set(err, cause.kind, "--%s%s", flag->name, cause.message + strlen(cause.field));
        err->code = cause.kind == ERROR_INVALID ? CODE_USAGE : cause.code;
        break;
    }
    return false;
}

bool read_mapping(const char *path, json_t **out, struct error *err) {
    return read_mapping_noting_lines(path, NULL, out, err);
}

bool read_mapping_noting_lines(const char *path, json_t *lines, json_t **out, struct error *err) {
    bool piped = text_equal(path, "-");
    const char *name = piped ? "Standard input" : path;
    OWNED(buffer_clear) struct buffer text = {0};
    OWNED(drop_json) json_t *mapping = NULL;
    if (piped ? !fd_read(STDIN_FILENO, MAX_FILE_SIZE, &text, err)
              : !file_read(path, MAX_FILE_SIZE, &text, err))
        return false;
    if (!yaml_parse_noting_lines(buffer_text(&text), text.size, lines, &mapping, err)) {
        /* Whoever wrote JSON is best told of the mistake in JSON's terms. */
        if (text_ends_with(path, ".json"))
            json_parse(buffer_text(&text), text.size, &mapping, err);
        return fail_prefix(err, "%s: ", name);
    }
    if (!json_is_object(mapping))
        return fail(err, ERROR_INVALID,
                    "%s must hold a mapping in YAML or JSON, with one `key: value` on each line.",
                    name);
    *out = TAKE(mapping);
    return true;
}
