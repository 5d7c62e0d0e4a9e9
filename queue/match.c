/* Which nodes could hold a job at all: by labels, tools, kinds of GPU and size. */
#include "queue/state.h"

#include <string.h>

#include "base/text.h"

static bool same_equipment(const struct inventory *a, const struct inventory *b) {
    if (a->gpu_count != b->gpu_count || a->custom.count != b->custom.count ||
        a->pythons.count != b->pythons.count || !a->conda != !b->conda)
        return false;
    for (size_t i = 0; i < a->gpu_count; i++)
        if (a->gpus[i].memory != b->gpus[i].memory || a->gpus[i].mig != b->gpus[i].mig ||
            !text_equal(a->gpus[i].model, b->gpus[i].model))
            return false;
    for (size_t i = 0; i < a->custom.count; i++)
        if (a->custom.items[i].amount != b->custom.items[i].amount ||
            !text_equal(a->custom.items[i].name, b->custom.items[i].name))
            return false;
    for (size_t i = 0; i < a->pythons.count; i++)
        if (!text_equal(a->pythons.items[i], b->pythons.items[i]))
            return false;
    return true;
}

void match_classify_nodes(struct plan_state *state) {
    for (size_t i = 0; i < state->snapshot->node_count; i++) {
        const struct inventory *inventory = state->nodes[i].source->inventory;
        size_t kind = 0;
        while (kind < state->equipment_count &&
               !same_equipment(state->equipment[kind].inventory, inventory))
            kind++;
        if (kind == state->equipment_count)
            *APPEND(state->equipment, state->equipment_count) = (struct equipment){
                inventory, state_allocate(state, state->words, sizeof(uint64_t)), NEVER, NEVER};
        struct equipment *equipment = &state->equipment[kind];
        equipment->least_cpus = min_i64(equipment->least_cpus, inventory->cpus);
        equipment->least_memory = min_i64(equipment->least_memory, inventory->memory);
        set_put(equipment->nodes, i, true);
        state->nodes[i].equipment = kind;
    }
}

bool has_tools(const struct demand *demand, const struct inventory *inventory) {
    if ((demand->tools & TOOL_CONDA) && !inventory->conda)
        return false;
    for (size_t i = 0; (demand->tools & TOOL_PYTHON) && i < inventory->pythons.count; i++)
        if (!demand->python || python_version_matches(inventory->pythons.items[i], demand->python))
            return true;
    return !(demand->tools & TOOL_PYTHON);
}

static uint64_t usable_gpus(const struct demand *demand, const struct inventory *inventory) {
    uint64_t usable = 0;
    for (size_t slot = 0; demand->gpus && slot < inventory->gpu_count; slot++) {
        const struct gpu *gpu = &inventory->gpus[slot];
        /* CUDA shows a process only one MIG slice, however many it is given. */
        if ((!gpu->mig || demand->gpus <= WHOLE) && gpu->memory >= demand->gpu_memory &&
            (!demand->gpu_model || (gpu->model && strcasestr(gpu->model, demand->gpu_model))))
            usable |= UINT64_C(1) << slot;
    }
    return usable;
}

static const char *label_value(const struct inventory *inventory, const char *key) {
    for (size_t i = 0; i < inventory->label_count; i++)
        if (text_equal(inventory->labels[i].key, key))
            return inventory->labels[i].value;
    return NULL;
}

bool label_rule_allows(const struct label_rule *rule, const struct inventory *inventory) {
    return strings_contain(&rule->values, label_value(inventory, rule->key)) != rule->negated;
}

/* The set stored under "KEY\0VALUE"; with `create`, made if it is missing. */
static uint64_t *labelled(struct plan_state *state, const char *key, const char *value,
                          bool create) {
    OWNED(buffer_clear) struct buffer name = {0};
    buffer_add(&name, key, strlen(key) + 1);
    buffer_add_text(&name, value);
    uint64_t *set = map_get(&state->labels, name.data, name.size);
    if (!set && create) {
        set = xcalloc(state->words, sizeof *set);
        map_put(&state->labels, name.data, name.size, set);
    }
    return set;
}

/* Only the keys that some selector names are indexed; the bare key marks that it is done. */
static void index_label(struct plan_state *state, const char *key) {
    if (map_get(&state->labels, key, strlen(key)))
        return;
    map_put(&state->labels, key, strlen(key), xcalloc(1, 1));
    for (size_t i = 0; i < state->snapshot->node_count; i++) {
        const char *value = label_value(state->nodes[i].source->inventory, key);
        if (value)
            set_put(labelled(state, key, value, true), i, true);
    }
}

/* label_rule_allows, for all nodes at once. `scratch` is a set. */
static void apply_rules(struct plan_state *state, const struct label_rule *rules, size_t count,
                        uint64_t *nodes, uint64_t *scratch) {
    for (size_t i = 0; i < count; i++) {
        index_label(state, rules[i].key);
        memset(scratch, 0, state->words * sizeof *scratch);
        for (size_t j = 0; j < rules[i].values.count; j++) {
            const uint64_t *set = labelled(state, rules[i].key, rules[i].values.items[j], false);
            for (size_t word = 0; set && word < state->words; word++)
                scratch[word] |= set[word];
        }
        for (size_t word = 0; word < state->words; word++)
            nodes[word] &= rules[i].negated ? ~scratch[word] : scratch[word];
    }
}

static void add_capable(struct plan_state *state, struct group *group, size_t kind) {
    const struct equipment *equipment = &state->equipment[kind];
    const struct demand *demand = group->demand;
    group->usable[kind] = usable_gpus(demand, equipment->inventory);
    struct room idle;
    room_open(&idle, equipment->inventory);
    idle.cpus = idle.memory = NEVER; /* These two differ from node to node. */
    bool equipped =
        room_fits(&idle, demand, group->usable[kind]) && has_tools(demand, equipment->inventory);
    room_close(&idle);
    if (!equipped)
        return;
    for (size_t word = 0; word < state->words; word++)
        group->capable[word] |= equipment->nodes[word];
    if (demand->cpus <= equipment->least_cpus && demand->memory <= equipment->least_memory)
        return;
    FOR_EACH_MEMBER(i, state->words, equipment->nodes[word]) {
        if (demand->cpus > state->nodes[i].cpus || demand->memory > state->nodes[i].memory)
            set_put(group->capable, i, false);
    }
}

void group_open(struct plan_state *state, const struct shape *shape, struct group *out) {
    const struct demand *demand = &shape->demand;
    uint64_t *bits = xcalloc(2 * state->words + state->equipment_count, sizeof *bits);
    *out = (struct group){.shape = shape,
                          .demand = demand,
                          .lane = lane_of(state, shape),
                          .ranks = max_i64(demand->nodes, 1),
                          .capable = bits,
                          .viable = bits + state->words,
                          .usable = bits + 2 * state->words};
    for (size_t kind = 0; kind < state->equipment_count; kind++)
        add_capable(state, out, kind);
    apply_rules(state, demand->selector.rules, demand->selector.count, out->capable, out->viable);
    const struct queue_settings *queue = out->lane->queue;
    if (queue)
        apply_rules(state, queue->selector.rules, queue->selector.count, out->capable, out->viable);
}

void group_close(struct group *group) {
    for (size_t i = 0; group->reservations && i < group->ranks; i++) {
        room_close(&group->reservations[i].beside);
        free(group->reservations[i].passers);
    }
    free(group->reservations);
    free(group->capable);
}
