/* Custom resources and node selectors, to and from JSON. The demand as a whole is in shape.c. */
#include "job/demand.h"

const char *const tool_names[] = {"conda",  "python",    "mounts",   "checkpoints", "sandbox",
                                  "images", "debugging", "projects", "curves",      NULL};

struct named_amounts named_amounts_from_json(const json_t *json) {
    struct named_amounts amounts = {0};
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)json, name, value) {
        *APPEND(amounts.items, amounts.count) =
            (struct named_amount){xstrdup(name), json_get_thousandths(json, name)};
    }
    return amounts;
}

json_t *named_amounts_to_json(const struct named_amounts *amounts) {
    json_t *json = json_object();
    for (size_t i = 0; i < amounts->count; i++)
        json_object_set_new(json, amounts->items[i].name,
                            json_thousandths(amounts->items[i].amount));
    return json;
}

void named_amounts_clear(struct named_amounts *amounts) {
    for (size_t i = 0; i < amounts->count; i++)
        free(amounts->items[i].name);
    free(amounts->items);
    *amounts = (struct named_amounts){0};
}

struct selector selector_from_json(const json_t *json) {
    struct selector selector = {0};
    const char *key;
    json_t *given;
    json_object_foreach ((json_t *)json, key, given) {
        struct label_rule *rule = APPEND(selector.rules, selector.count);
        rule->key = xstrdup(key);
        rule->negated = json_is_object(given);
        const json_t *values = rule->negated ? json_object_get(given, "not") : given;
        if (json_is_string(values))
            strings_add(&rule->values, json_string_value(values));
        for (size_t i = 0; i < json_array_size(values); i++)
            strings_add(&rule->values, json_string_value(json_array_get(values, i)));
    }
    return selector;
}

json_t *selector_to_json(const struct selector *selector) {
    json_t *json = json_object();
    for (size_t i = 0; i < selector->count; i++) {
        const struct label_rule *rule = &selector->rules[i];
        json_t *values = rule->values.count == 1 ? json_text(rule->values.items[0])
                                                 : json_from_strings(&rule->values);
        json_object_set_new(json, rule->key,
                            rule->negated ? json_pack("{s:o}", "not", values) : values);
    }
    return json;
}

void selector_clear(struct selector *selector) {
    for (size_t i = 0; i < selector->count; i++) {
        free(selector->rules[i].key);
        strings_clear(&selector->rules[i].values);
    }
    free(selector->rules);
    *selector = (struct selector){0};
}
