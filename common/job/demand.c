/* From an accepted spec to what the scheduler needs of it. */
#include "job/demand.h"

void named_amounts_add(const json_t *object, struct named_amount **amounts, size_t *count) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        *APPEND(*amounts, *count) =
            (struct named_amount){xstrdup(name), json_get_thousandths(object, name)};
    }
}

void named_amounts_free(struct named_amount *amounts, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(amounts[i].name);
    free(amounts);
}

void label_rules_add(const json_t *selector, struct label_rule **rules, size_t *count) {
    const char *key;
    json_t *given;
    json_object_foreach ((json_t *)selector, key, given) {
        struct label_rule *rule = APPEND(*rules, *count);
        rule->key = xstrdup(key);
        rule->negated = json_is_object(given);
        const json_t *values = rule->negated ? json_object_get(given, "not") : given;
        if (json_is_string(values))
            strings_add(&rule->values, json_string_value(values));
        for (size_t i = 0; i < json_array_size(values); i++)
            strings_add(&rule->values, json_string_value(json_array_get(values, i)));
    }
}

void label_rules_free(struct label_rule *rules, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(rules[i].key);
        strings_clear(&rules[i].values);
    }
    free(rules);
}

void demand_from_spec(const json_t *spec, struct demand *out) {
    const json_t *resources = json_object_get(spec, "resources");
    const json_t *env = json_object_get(spec, "runtime_env");
    *out = (struct demand){
        .cpus = json_get_thousandths(resources, "cpus"),
        .gpus = json_get_thousandths(resources, "gpus"),
        .memory = json_get_integer(resources, "memory"),
        .gpu_model = xstrdup(json_get_text(resources, "gpu_model")),
        .gpu_memory = json_get_integer(resources, "gpu_memory"),
        .needs_conda = json_object_get(env, "conda") != NULL,
        .python = xstrdup(json_get_text(env, "python")),
        .nodes = (int)max_i64(json_get_integer(spec, "nodes"), 1),
    };
    /* A package's id does not tell whether it is a wheel, but any module is there for Python. */
    out->needs_python =
        !out->needs_conda &&
        (out->python || json_object_get(env, "pip") || json_object_get(env, "project") ||
         json_array_size(json_object_get(env, "py_modules")) > 0);
    named_amounts_add(json_object_get(resources, "custom"), &out->custom, &out->custom_count);
    label_rules_add(json_object_get(spec, "node_selector"), &out->selector, &out->selector_count);
}

void demand_clear(struct demand *demand) {
    free(demand->gpu_model);
    free(demand->python);
    named_amounts_free(demand->custom, demand->custom_count);
    label_rules_free(demand->selector, demand->selector_count);
    *demand = (struct demand){0};
}
