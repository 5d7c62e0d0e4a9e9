/* The spec's `resources` and `node_selector`, which a queue's settings also have. */
#include "job/spec_parts.h"

#define MAX_CUSTOM_RESOURCES 64
#define MAX_SELECTOR_RULES 64
#define MAX_RULE_VALUES 1000

json_t *resources_new(void) {
    return json_pack("{s:i, s:i, s:n, s:b, s:n, s:n, s:{}}", "cpus", 1, "gpus", 0, "memory",
                     "enforce_memory", true, "gpu_model", "gpu_memory", "custom");
}

static bool apply_memory(struct section given, const char *key, json_t *resources,
                         struct error *err) {
    int64_t bytes = 0;
    if (!field_get(given, key))
        return true;
    if (!field_is_none(given, key) && !field_memory(given, key, &bytes, err))
        return false;
    json_object_set_new(resources, key, bytes ? json_integer(bytes) : json_null());
    return true;
}

static bool apply_gpus(struct section given, json_t *resources, struct error *err) {
    int64_t gpus = json_get_thousandths(resources, "gpus");
    const char *model = NULL;
    if (!field_amount(given, "gpus", &gpus, err) ||
        !field_text(given, "gpu_model", MAX_LABEL_SIZE, &model, err) ||
        !apply_memory(given, "gpu_memory", resources, err))
        return false;
    if (gpus > WHOLE && gpus % WHOLE != 0)
        return fail_member(err, given, "gpus",
                           "must be whole GPUs or a fraction of one, such as 2 or 0.5; not %s.",
                           format_amount(gpus).text);
    json_object_set_new(resources, "gpus", json_thousandths(gpus));
    if (model)
        json_object_set_new(resources, "gpu_model",
                            field_is_none(given, "gpu_model") ? json_null() : json_string(model));

    static const char *const about_gpus[] = {"gpu_model", "gpu_memory"};
    for (size_t i = 0; gpus == 0 && i < COUNT_OF(about_gpus); i++) {
        if (json_is_null(json_object_get(resources, about_gpus[i])))
            continue;
        if (field_get(given, about_gpus[i]))
            return fail_member(err, given, about_gpus[i],
                               "is given, but the job asks for no GPU. Set gpus as well.");
        json_object_set_new(resources, about_gpus[i], json_null());
    }
    return true;
}

static bool apply_custom(struct section given, json_t *custom, struct error *err) {
    if (!field_get(given, "custom"))
        return true;
    struct field_name path = field_name(given, "custom");
    struct section section;
    if (!field_section(given, "custom", path.text, &section, err))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)section.object, name, value) {
        int64_t amount = -1;
        if (!text_is_label(name, MAX_LABEL_SIZE))
            return fail_member(err, given, "custom", "needs names of 1 to %d bytes on one line.",
                               MAX_LABEL_SIZE);
        if (!field_amount(section, name, &amount, err))
            return false;
        if (amount > 0)
            json_object_set_new(custom, name, json_thousandths(amount));
        else if (amount == 0)
            json_object_del(custom, name);
    }
    return json_object_size(custom) <= MAX_CUSTOM_RESOURCES ||
           fail_member(err, given, "custom", "may name at most %d resources.",
                       MAX_CUSTOM_RESOURCES);
}

bool resources_apply(struct section given, json_t *resources, struct error *err) {
    static const char *const keys[] = {"cpus",      "gpus",       "memory", "enforce_memory",
                                       "gpu_model", "gpu_memory", "custom", NULL};
    if (!given.object)
        return true;
    int64_t cpus = json_get_thousandths(resources, "cpus");
    bool enforce = json_get_bool(resources, "enforce_memory");
    if (!fields_known(given, keys, spec_key_hints, err) ||
        !field_amount(given, "cpus", &cpus, err) || !apply_gpus(given, resources, err) ||
        !apply_memory(given, "memory", resources, err) ||
        !field_bool(given, "enforce_memory", &enforce, err) ||
        !apply_custom(given, json_object_get(resources, "custom"), err))
        return false;
    json_object_set_new(resources, "cpus", json_thousandths(cpus));
    json_object_set_new(resources, "enforce_memory", json_boolean(enforce));
    return true;
}

static json_t *label_value(const json_t *value) {
    OWNED(drop_json) json_t *text = scalar_as_text(value);
    const char *bytes = json_string_value(text);
    return bytes && (!*bytes || text_is_label(bytes, MAX_LABEL_SIZE)) ? TAKE(text) : NULL;
}

/* One value or a list of them; NULL if it is neither. */
static json_t *label_values(const json_t *given) {
    if (!json_is_array(given))
        return label_value(given);
    if (json_array_size(given) == 0 || json_array_size(given) > MAX_RULE_VALUES)
        return NULL;
    OWNED(drop_json) json_t *values = json_array();
    for (size_t i = 0; i < json_array_size(given); i++)
        if (json_array_append_new(values, label_value(json_array_get(given, i))) != 0)
            return NULL;
    return TAKE(values);
}

static json_t *selector_rule(const json_t *given) {
    if (!json_is_object(given))
        return label_values(given);
    json_t *values =
        json_object_size(given) == 1 ? label_values(json_object_get(given, "not")) : NULL;
    return values ? json_pack("{s:o}", "not", values) : NULL;
}

bool selector_parse(struct section parent, json_t **out, struct error *err) {
    struct section given;
    if (!field_section(parent, "node_selector", "node_selector", &given, err))
        return false;
    if (json_object_size(given.object) > MAX_SELECTOR_RULES)
        return fail_member(err, parent, "node_selector", "may name at most %d labels.",
                           MAX_SELECTOR_RULES);
    OWNED(drop_json) json_t *selector = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)given.object, key, value) {
        if (!text_is_label(key, MAX_LABEL_SIZE))
            return fail_member(err, parent, "node_selector",
                               "needs labels of 1 to %d bytes on one line.", MAX_LABEL_SIZE);
        if (!json_is_null(value) && json_object_set_new(selector, key, selector_rule(value)) != 0)
            return fail_member(err, given, key,
                               "must be a value, a list of 1 to %d values, or {\"not\": either}; "
                               "a value is one line of at most %d bytes.",
                               MAX_RULE_VALUES, MAX_LABEL_SIZE);
    }
    *out = TAKE(selector);
    return true;
}
