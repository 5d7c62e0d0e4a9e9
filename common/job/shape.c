/* The shape and the demand, which follow from the rows of the spec's table that name a member. */
#include "job/shape.h"

#include <inttypes.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "job/spec/table.h"

void shape_from_spec(const struct job_spec *spec, const char *owner, const int64_t *ancestors,
                     size_t ancestor_count, struct shape *out) {
    *out = (struct shape){.owner = xstrdup(owner)};
    for (size_t i = 0; i < ancestor_count; i++)
        *APPEND(out->ancestors, out->ancestor_count) = ancestors[i];
    FOR_EACH_FIELD (field) {
        if (!field->in_shape && !field->needs)
            continue;
        json_t *value = spec_field_value(field, spec->accepted);
        if (field->in_shape)
            value_decode(field, value, member_at(out, field->in_shape));
        if (field->choices[0] && text_equal(json_string_value(value), field->choices[0]))
            continue;
        /* An empty `pip` still asks for an environment; empty py_modules ask for nothing. */
        bool is_collection = field->type == VALUE_LIST || field->type == VALUE_OBJECT;
        if (value && (!is_collection || json_array_size(value) + json_object_size(value) > 0))
            out->demand.tools |= field->needs;
    }
    if (out->preemptible)
        out->preemption_time = job_spec_warn_signal(spec).before + spec->stop_grace;
    out->stop_grace += spec->debug_hold; /* It may keep its room for so much past its limit. */
    data_demand_from_spec(spec, owner, &out->demand.data);
    if (out->demand.tools & TOOL_PYTHON && !out->demand.python)
        out->demand.python = xstrdup(spec->runtime_env.requires_python);
    if (out->demand.tools & (TOOL_CONDA | ABILITY_IMAGES)) { /* Each brings its own. */
        out->demand.tools &= ~TOOL_PYTHON;
        free(TAKE(out->demand.python));
    }
    out->demand.system_packages &= out->demand.python != NULL;
    /* Even empty `groups`, with which a client marks a project that 0.1.0 would misread. */
    if (pip_names_a_pylock(spec->runtime_env.pip.text) ||
        json_object_get(json_object_get(spec->accepted, "runtime_env"), "groups"))
        out->demand.tools |= ABILITY_PROJECTS;
}

void shape_pin(struct shape *shape, const char *names) {
    struct selector *selector = &shape->demand.selector;
    selector->rules = xrealloc(selector->rules, (selector->count + 1) * sizeof *selector->rules);
    struct label_rule *rule = &selector->rules[selector->count++];
    *rule = (struct label_rule){.key = xstrdup("name")};
    strings_split(&rule->values, names, ',');
    shape->is_pinned = true;
}

static void add_number(struct buffer *out, int64_t number) {
    buffer_add_integer(out, number);
    buffer_add_byte(out, ' ');
}

static void add_data(struct buffer *out, const struct data_demand *data) {
    for (size_t i = 0; i < data->count; i++)
        buffer_printf(out, "#%" PRId64, data->items[i].key);
    for (size_t i = 0; i < data->volumes.count; i++)
        buffer_printf(out, "/%s", data->volumes.items[i]);
}

/* A field that is not set adds nothing, so a new one leaves the ids of existing shapes as they
 * are. Keys are sorted, since the order in which a user wrote them makes no other shape. */
int64_t shape_id(const struct shape *shape) {
    OWNED(buffer_clear) struct buffer text = {0};
    buffer_add_json_string(&text, shape->owner);
    add_number(&text, shape->demand.tools);
    for (size_t i = 0; i < shape->ancestor_count; i++)
        add_number(&text, shape->ancestors[i]);
    FOR_EACH_FIELD (field) {
        OWNED(drop_json)
        json_t *value =
            field->in_shape ? value_encode(field, member_at(shape, field->in_shape)) : NULL;
        if (!value)
            continue;
        OWNED(drop_memory)
        char *sorted = json_is_object(value) ? json_dumps(value, JSON_SORT_KEYS) : NULL;
        buffer_add_json_string(&text, field->name);
        if (sorted)
            buffer_add_text(&text, sorted);
        else
            buffer_add_json(&text, value);
    }
    if (shape->preemptible)
        add_number(&text, shape->preemption_time);
    add_data(&text, &shape->demand.data);
    struct digest digest = digest_of(text.data, text.size);
    digest.hex[16] = '\0';
    return max_i64((int64_t)(strtoull(digest.hex, NULL, 16) >> 1), 1);
}

void shape_clear(struct shape *shape) {
    FOR_EACH_FIELD (field) {
        if (field->in_shape)
            value_clear(field, member_at(shape, field->in_shape));
    }
    data_demand_clear(&shape->demand.data);
    free(shape->owner);
    free(shape->ancestors);
    *shape = (struct shape){0};
}

static bool is_of_demand(const struct spec_field *field) {
    return field->in_shape >= IN_SHAPE(demand) &&
           field->in_shape < IN_SHAPE(demand) + sizeof(struct demand);
}

/* NULL if the field is no part of a demand. */
static void *demand_member(const struct demand *demand, const struct spec_field *field) {
    return is_of_demand(field) ? (char *)demand + (field->in_shape - IN_SHAPE(demand)) : NULL;
}

/* The object of a demand's JSON that holds the field. */
static json_t *demand_section(const json_t *json, const struct spec_field *field) {
    static const char *const keys[] = {[RESOURCES] = "resources", [RUNTIME_ENV] = "tools"};
    return field->section == TOP_LEVEL ? (json_t *)json
                                       : json_object_get(json, keys[field->section]);
}

json_t *demand_to_json(const struct demand *demand) {
    json_t *json = json_pack("{s{si si si s{}} s{} s{} si}", "resources", "cpus", 0, "gpus", 0,
                             "memory", 0, "custom", "node_selector", "tools", "nodes", 1);
    for (size_t bit = 0; tool_names[bit]; bit++)
        if (demand->tools & 1U << bit)
            json_object_set_new(json_object_get(json, "tools"), tool_names[bit],
                                1U << bit == TOOL_PYTHON ? json_string("3") : json_true());
    if (demand->data.volumes.count)
        json_object_set_new(json, "volumes", json_from_strings(&demand->data.volumes));
    FOR_EACH_FIELD (field) {
        const void *member = demand_member(demand, field);
        json_t *value = member ? value_encode(field, member) : NULL;
        if (value)
            json_object_set_new(demand_section(json, field), field->name, value);
    }
    return json;
}

void demand_from_json(const json_t *json, struct demand *out) {
    *out = (struct demand){0};
    json_get_strings(json, "volumes", &out->data.volumes);
    for (size_t bit = 0; tool_names[bit]; bit++)
        if (json_object_get(json_object_get(json, "tools"), tool_names[bit]))
            out->tools |= 1U << bit;
    FOR_EACH_FIELD (field) {
        void *member = demand_member(out, field);
        if (member)
            value_decode(field, json_object_get(demand_section(json, field), field->name), member);
    }
}

void demand_clear(struct demand *demand) {
    FOR_EACH_FIELD (field) {
        if (is_of_demand(field))
            value_clear(field, demand_member(demand, field));
    }
    data_demand_clear(&demand->data);
    *demand = (struct demand){0};
}
