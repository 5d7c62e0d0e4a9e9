#include "queue/snapshot.h"

#include <inttypes.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"

void shape_from_spec(const json_t *spec, const char *owner, const int64_t *ancestors,
                     size_t ancestor_count, struct shape *out) {
    const char *queue = json_get_text(spec, "queue");
    *out = (struct shape){
        .owner = xstrdup(owner),
        .queue = xstrdup(queue ? queue : "default"),
        .share_key = xstrdup(json_get_text(spec, "share_key")),
        .priority = (int)json_get_integer(spec, "priority"),
        .time_limit = json_get_thousandths(spec, "time_limit"),
        .stop_grace = json_get_thousandths(spec, "stop_grace"),
        .fail_if_unschedulable = text_equal(json_get_text(spec, "on_unschedulable"), "fail"),
    };
    demand_from_spec(spec, &out->demand);
    for (size_t i = 0; i < ancestor_count; i++)
        *APPEND(out->ancestors, out->ancestor_count) = ancestors[i];
}

/* The id is a hash of tagged fields. One that is not set adds nothing, so a field that a later
 * release brings leaves the ids of existing shapes as they are. */
static void add_number(struct buffer *out, char tag, int64_t number) {
    char field[9] = {tag};
    for (int i = 0; i < 8; i++)
        field[1 + i] = (char)((uint64_t)number >> 8 * i);
    if (number)
        buffer_add(out, field, sizeof field);
}

static void add_text(struct buffer *out, char tag, const char *text) {
    if (!text)
        return;
    buffer_add_byte(out, tag);
    buffer_add(out, text, strlen(text) + 1);
}

/* The order in which a user wrote these makes no other shape. */
static void add_mappings(struct buffer *out, const struct demand *demand) {
    OWNED(strings_clear) struct strings items = {0};
    for (size_t i = 0; i < demand->custom_count; i++)
        strings_addf(&items, "%" PRId64 " %s", demand->custom[i].amount, demand->custom[i].name);
    for (size_t i = 0; i < demand->selector_count; i++) {
        const struct label_rule *rule = &demand->selector[i];
        for (size_t j = 0; j < rule->values.count; j++)
            strings_addf(&items, "%c%zu %s%s", rule->negated ? '!' : '=', strlen(rule->key),
                         rule->key, rule->values.items[j]);
        if (!rule->values.count)
            strings_addf(&items, "%c %s", rule->negated ? '!' : '=', rule->key);
    }
    strings_sort(&items);
    for (size_t i = 0; i < items.count; i++)
        add_text(out, '*', items.items[i]);
}

int64_t shape_id(const struct shape *shape) {
    const struct demand *demand = &shape->demand;
    OWNED(buffer_clear) struct buffer fields = {0};
    add_text(&fields, 'o', shape->owner);
    add_text(&fields, 'q', shape->queue);
    add_text(&fields, 'k', shape->share_key);
    add_number(&fields, 'p', shape->priority);
    add_number(&fields, 't', shape->time_limit);
    add_number(&fields, 's', shape->stop_grace);
    add_number(&fields, 'f', shape->fail_if_unschedulable);
    for (size_t i = 0; i < shape->ancestor_count; i++)
        add_number(&fields, 'a', shape->ancestors[i]);
    add_number(&fields, 'C', demand->cpus);
    add_number(&fields, 'G', demand->gpus);
    add_number(&fields, 'M', demand->memory);
    add_text(&fields, 'D', demand->gpu_model);
    add_number(&fields, 'V', demand->gpu_memory);
    add_number(&fields, 'A', demand->needs_conda);
    add_number(&fields, 'P', demand->needs_python);
    add_text(&fields, 'Y', demand->python);
    add_number(&fields, 'N', demand->nodes > 1 ? demand->nodes : 0);
    add_mappings(&fields, demand);

    struct digest digest = digest_of(fields.data, fields.size);
    digest.hex[16] = '\0';
    return max_i64((int64_t)(strtoull(digest.hex, NULL, 16) >> 1), 1);
}

void shape_clear(struct shape *shape) {
    demand_clear(&shape->demand);
    free(shape->owner);
    free(shape->queue);
    free(shape->share_key);
    free(shape->ancestors);
    *shape = (struct shape){0};
}
