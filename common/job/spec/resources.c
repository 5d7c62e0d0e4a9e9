/* The spec's `resources` and `node_selector`, which a queue's settings also have. */
#include "job/spec/table.h"

#define MAX_CUSTOM_RESOURCES 64
#define MAX_SELECTOR_RULES 64
#define MAX_RULE_VALUES 1000

bool parse_cpus(const struct field_input *in, json_t **out, struct error *err) {
    int64_t cpus;
    if (!field_amount(in->given, "cpus", &cpus, err))
        return false;
    *out = json_thousandths(cpus);
    return true;
}

bool parse_gpus(const struct field_input *in, json_t **out, struct error *err) {
    int64_t gpus = json_get_thousandths(in->accepted, "gpus");
    if (!field_amount(in->given, "gpus", &gpus, err))
        return false;
    *out = json_thousandths(gpus);
    return gpus <= WHOLE || gpus % WHOLE == 0 ||
           fail_member(err, in->given, "gpus",
                       "must be whole GPUs or a fraction of one, such as 2 or 0.5; not %s.",
                       format_amount(gpus).text);
}

bool parse_memory(const struct field_input *in, json_t **out, struct error *err) {
    const char *key = in->field->name;
    int64_t bytes = 0;
    if (!field_is_none(in->given, key) && !field_memory(in->given, key, &bytes, err))
        return false;
    *out = bytes ? json_integer(bytes) : json_null();
    return true;
}

bool parse_gpu_model(const struct field_input *in, json_t **out, struct error *err) {
    const char *model;
    if (!field_text(in->given, "gpu_model", MAX_LABEL_SIZE, &model, err))
        return false;
    *out = field_is_none(in->given, "gpu_model") ? json_null() : json_string(model);
    return true;
}

/* Merged into those that the job has; an amount of 0 removes one. */
bool parse_custom(const struct field_input *in, json_t **out, struct error *err) {
    struct section given = in->given;
    json_t *custom = *out = json_object();
    json_object_update(custom, json_object_get(in->accepted, "custom"));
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
    static const char *const about_gpus[] = {"gpu_model", "gpu_memory"};
    if (!section_apply(RESOURCES, &(struct field_input){.given = given, .accepted = resources},
                       err))
        return false;
    for (size_t i = 0; i < COUNT_OF(about_gpus); i++) {
        if (json_is_null(json_object_get(resources, about_gpus[i])) ||
            json_get_thousandths(resources, "gpus") > 0)
            continue;
        if (field_get(given, about_gpus[i]))
            return fail_member(err, given, about_gpus[i],
                               "is given, but the job asks for no GPU. Set gpus as well.");
        json_object_set_new(resources, about_gpus[i], json_null());
    }
    return true;
}

static bool names_any(struct section section) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)section.object, key, value) {
        if (!json_is_null(value))
            return true;
    }
    return false;
}

static void apply_queue_defaults(const struct queue_settings *queue, struct section given,
                                 json_t *resources) {
    if (!names_any(given)) {
        given.object = field_get((struct section){queue->json, ""}, "default_resources");
        json_object_update(resources, (json_t *)given.object);
    }
    int64_t gpus = json_get_thousandths(resources, "gpus");
    if (gpus && queue->cpus_per_gpu && !field_get(given, "cpus")) {
        double cpus = (double)gpus / WHOLE * (double)queue->cpus_per_gpu;
        cpus = cpus < 1e12 ? cpus + 0.5 : 1e12;
        json_object_set_new(resources, "cpus", json_thousandths(max_i64((int64_t)cpus, 1)));
    }
}

/* A patch's keys are merged into those that the job has. */
bool parse_resources(const struct field_input *in, json_t **out, struct error *err) {
    json_t *before = json_object_get(in->accepted, "resources");
    struct section given;
    *out = before ? json_copy(before) : json_object();
    if (!field_section(in->given, "resources", "resources", &given, err) ||
        !resources_apply(given, *out, err))
        return false;
    if (!before)
        apply_queue_defaults(in->queue, given, *out);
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

bool parse_selector(const struct field_input *in, json_t **out, struct error *err) {
    return selector_parse(in->given, out, err);
}
