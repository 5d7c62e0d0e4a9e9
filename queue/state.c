#include "queue/state.h"

#include "base/text.h"

/* After a stopped job's processes have ended: for the last save of its checkpoint, and outputs. */
#define TIME_TO_LEAVE (10 * MINUTE)

void *state_allocate(struct plan_state *state, size_t count, size_t size) {
    void *memory = xcalloc(count, size);
    *APPEND(state->arena, state->arena_count) = memory;
    return memory;
}

void state_note_free_room(struct plan_state *state, size_t node) {
    set_put(state->with_cpus, node, state->nodes[node].free.cpus > 0);
    set_put(state->with_gpus, node, state->nodes[node].free.gpus > 0);
}

static void load_nodes(struct plan_state *state) {
    const struct snapshot *snapshot = state->snapshot;
    size_t words = state->words = set_words(snapshot->node_count);
    uint64_t **sets[] = {&state->online,    &state->reserved,   &state->with_cpus,
                         &state->with_gpus, &state->with_stuck, &state->with_fenced};
    uint64_t *bits = state_allocate(state, COUNT_OF(sets) * words, sizeof *bits);
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        *sets[i] = bits + i * words;

    state->nodes = state_allocate(state, snapshot->node_count, sizeof *state->nodes);
    for (size_t i = 0; i < snapshot->node_count; i++) {
        struct node *node = &state->nodes[i];
        node->source = &snapshot->nodes[i];
        node->first_end = NEVER;
        node->cpus = node->source->inventory->cpus;
        node->memory = node->source->inventory->memory;
        room_open(&node->free, node->source->inventory);
        room_open(&node->scratch, node->source->inventory);
        if (node->source->fenced) {
            room_fence(&node->free, node->source->fenced);
            room_fence(&node->scratch, node->source->fenced);
            set_put(state->with_fenced, i, true);
        }
        set_put(state->online, i, node->source->state == NODE_ONLINE);
        state_note_free_room(state, i);
        if (node->source->state == NODE_OFFLINE)
            continue;
        state->capacity[RESOURCE_GPUS] += (double)node->free.gpus;
        state->capacity[RESOURCE_CPUS] += (double)node->free.cpus;
        state->capacity[RESOURCE_MEMORY] += (double)node->free.memory;
    }
    match_classify_nodes(state);
}

/* `allocations` has room for one for each placement. */
void state_add_holder(struct plan_state *state, struct holder *holder,
                      struct allocation *allocations) {
    const struct demand *demand = &holder->shape->demand;
    association_charge(holder, 1);
    for (size_t i = 0; i < holder->placement_count; i++) {
        const struct placement *placement = &holder->placements[i];
        if (placement->node >= state->snapshot->node_count)
            continue;
        struct node *node = &state->nodes[placement->node];
        room_take(&node->free, demand, placement->gpus);
        state_note_free_room(state, placement->node);
        node->first_end = min_i64(node->first_end, holder->ends_by);
        struct allocation **link = &node->allocations;
        while (*link && (*link)->ends_by > holder->ends_by)
            link = &(*link)->next;
        allocations[i] = (struct allocation){*link,          holder->ends_by, demand->cpus,
                                             demand->memory, placement->gpus, holder};
        *link = &allocations[i];
    }
}

struct holder *state_add_newcomer(struct plan_state *state, const struct group *group,
                                  const struct snapshot_head *head,
                                  const struct placement *placements, bool is_nominee) {
    struct holder *holder = state_allocate(state, 1, sizeof *holder);
    *holder = (struct holder){.job = head->job,
                              .id = head->id,
                              .shape = group->shape,
                              .placements = placements,
                              .placement_count = group->ranks,
                              .association = group->association,
                              .ends_by = shape_ends_by(group->shape, state->snapshot->now),
                              .is_nominee = is_nominee};
    state_add_holder(state, holder, state_allocate(state, group->ranks, sizeof(struct allocation)));
    candidates_note_change(state, holder);
    return holder;
}

static bool is_on_awaited_node(const struct plan_state *state, const struct holder *holder) {
    for (size_t rank = 0; rank < holder->placement_count; rank++)
        if (state->snapshot->nodes[holder->placements[rank].node].is_awaited)
            return true;
    return false;
}

/* A job that outstays its stop may never go, as on a hung mount, so nobody counts on its room. One
 * on an awaited node may have gone long ago. */
static bool is_about_to_leave(const struct plan_state *state, const struct holder *holder) {
    const struct snapshot_holder *source = holder->source;
    int64_t due = source->stopped_at + shape_stop_time(holder->shape) + TIME_TO_LEAVE;
    return source->is_stopping && holder_is_reachable(state, holder) &&
           (!source->stopped_at || state->snapshot->now <= due ||
            is_on_awaited_node(state, holder));
}

/* Holders far outnumber their shapes, and an association's name is slow to put together. */
static struct association *association_by_shape(struct plan_state *state, struct map *known,
                                                const struct shape *shape) {
    uintptr_t address = (uintptr_t)shape;
    struct association *association = map_get(known, &address, sizeof address);
    if (!association)
        map_put(known, &address, sizeof address, association = association_of(state, shape));
    return association;
}

static void load_holders(struct plan_state *state) {
    const struct snapshot *snapshot = state->snapshot;
    size_t allocation_count = 0;
    for (size_t i = 0; i < snapshot->holder_count; i++)
        allocation_count += snapshot->holders[i].placement_count;
    struct allocation *allocations = state_allocate(state, allocation_count, sizeof *allocations);
    state->holders = state_allocate(state, snapshot->holder_count, sizeof *state->holders);
    struct map associations = {0};
    for (size_t i = 0; i < snapshot->holder_count; i++) {
        const struct snapshot_holder *source = &snapshot->holders[i];
        int64_t start = source->started_at ? source->started_at : snapshot->now;
        state->holders[i] = (struct holder){
            .job = source->job,
            .id = source->id,
            .name = source->name,
            .shape = source->shape,
            .placements = source->placements,
            .placement_count = source->placement_count,
            .source = source,
            .association = association_by_shape(state, &associations, source->shape),
            .ends_by = max_i64(shape_ends_by(source->shape, start), snapshot->now),
        };
        state_add_holder(state, &state->holders[i], allocations);
        allocations += source->placement_count;
        if (is_about_to_leave(state, &state->holders[i]))
            holder_set_leaving(&state->holders[i], true);
        if (source->shape->preemptible)
            state->lowest_preemptible = min_i64(state->lowest_preemptible, source->shape->priority);
    }
    map_clear(&associations, NULL);
}

struct holder *state_holder(struct plan_state *state, int64_t job) {
    /* Most passes meet no parent, and never need the index. */
    if (!state->holders_by_job.count)
        for (size_t i = 0; i < state->snapshot->holder_count; i++)
            map_put(&state->holders_by_job, &state->holders[i].job, sizeof job, &state->holders[i]);
    return map_get(&state->holders_by_job, &job, sizeof job);
}

struct group *state_group(struct plan_state *state, int64_t id) {
    if (!state->groups_by_id.count)
        for (size_t i = 0; i < state->snapshot->group_count; i++)
            map_put(&state->groups_by_id, &state->groups[i].source->id, sizeof id,
                    &state->groups[i]);
    return map_get(&state->groups_by_id, &id, sizeof id);
}

struct node *state_node_named(struct plan_state *state, const char *name, size_t *hint) {
    size_t count = state->snapshot->node_count;
    for (size_t tried = 0; tried < count; tried++) {
        size_t index = (*hint + tried) % count;
        if (text_equal(state->nodes[index].source->name, name)) {
            *hint = index;
            return &state->nodes[index];
        }
    }
    return NULL;
}

bool holder_is_reachable(const struct plan_state *state, const struct holder *holder) {
    for (size_t rank = 0; rank < holder->placement_count; rank++) {
        size_t node = holder->placements[rank].node;
        if (node >= state->snapshot->node_count ||
            state->snapshot->nodes[node].state == NODE_OFFLINE)
            return false;
    }
    return holder->placement_count > 0;
}

bool descends_from(const struct shape *shape, int64_t job) {
    for (size_t i = 0; i < shape->ancestor_count; i++)
        if (shape->ancestors[i] == job)
            return true;
    return false;
}

static void mark_ancestors(struct plan_state *state, const struct shape *shape,
                           struct group *group) {
    for (size_t i = 0; i < shape->ancestor_count; i++) {
        struct holder *holder = state_holder(state, shape->ancestors[i]);
        if (!holder)
            continue;
        if (group && holder->source->blocked_on_count)
            *APPEND(holder->descendants, holder->descendant_count) = group;
        for (int scope = 0; scope < SCOPE_COUNT && !holder->is_parent; scope++)
            if (holder->association->quotas[scope])
                quota_count(holder->association->quotas[scope]->by_parents, &holder->shape->demand);
        holder->is_parent = true;
    }
}

struct plan_state *state_load(const struct snapshot *snapshot, struct plan_memory *memory) {
    struct plan_state *state = xcalloc(1, sizeof *state);
    state->snapshot = snapshot;
    state->memory = memory;
    state->lowest_preemptible = NEVER;
    load_nodes(state);
    load_holders(state);
    state->groups = state_allocate(state, snapshot->group_count, sizeof *state->groups);
    for (size_t i = 0; i < snapshot->group_count; i++) {
        group_open(state, snapshot->groups[i].shape, &state->groups[i]);
        state->groups[i].source = &snapshot->groups[i];
        state->groups[i].next_job = snapshot->groups[i].heads[0].job;
        mark_ancestors(state, snapshot->groups[i].shape, &state->groups[i]);
    }
    for (size_t i = 0; i < snapshot->holder_count; i++)
        mark_ancestors(state, snapshot->holders[i].shape, NULL);
    return state;
}

struct room *room_beside(struct node *node, holder_test *stays, const void *context) {
    room_reset(&node->scratch);
    for (const struct allocation *allocation = node->allocations; stays && allocation;
         allocation = allocation->next)
        if (stays(allocation->holder, context))
            room_take(&node->scratch, &allocation->holder->shape->demand, allocation->slots);
    return &node->scratch;
}

bool holds_what_lacks(const struct holder *holder, const struct group *group,
                      const struct node *node, const struct room *room) {
    const struct demand *wanted = group->demand, *held = &holder->shape->demand;
    for (size_t r = 0; r < RESOURCE_CUSTOM + wanted->custom.count; r++) {
        if (room_has(room, wanted, group->usable[node->class_index], r) >= demand_wants(wanted, r))
            continue;
        if (r < RESOURCE_CUSTOM && demand_wants(held, r))
            return true;
        for (size_t i = 0; r >= RESOURCE_CUSTOM && i < held->custom.count; i++)
            if (text_equal(held->custom.items[i].name, resource_name(wanted, r)))
                return true;
    }
    return false;
}

static void free_quota(void *quota) {
    free(((struct quota *)quota)->soft_use);
    free(((struct quota *)quota)->candidates);
    free(quota);
}

void state_free(struct plan_state *state) {
    for (size_t i = 0; i < state->snapshot->group_count; i++)
        group_close(&state->groups[i]);
    for (size_t i = 0; i < state->snapshot->holder_count; i++)
        free(state->holders[i].descendants);
    for (size_t i = 0; i < state->snapshot->node_count; i++) {
        room_close(&state->nodes[i].free);
        room_close(&state->nodes[i].scratch);
    }
    map_clear(&state->labels, free);
    map_clear(&state->capabilities, free);
    map_clear(&state->associations, free);
    map_clear(&state->owners, free);
    map_clear(&state->quotas, free_quota);
    map_clear(&state->holders_by_job, NULL);
    map_clear(&state->groups_by_id, NULL);
    for (size_t i = 0; i < state->arena_count; i++)
        free(state->arena[i]);
    free(state->arena);
    free(state->classes);
    free(state);
}
