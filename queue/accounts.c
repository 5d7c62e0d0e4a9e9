/* Who uses how much: owners' shares of the cluster, and the queues' limits. */
#include "queue/state.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static void *find_or_add(struct map *map, const char *key, size_t key_size, size_t size) {
    void *value = map_get(map, key, key_size);
    if (!value)
        map_put(map, key, key_size, value = xcalloc(1, size));
    return value;
}

static struct quota *quota_of(struct plan_state *state, const struct limits *limits,
                              const char *key, size_t key_size) {
    const int64_t limit[QUOTA_KINDS] = {limits->gpus, limits->cpus, limits->memory,
                                        limits->running};
    for (size_t kind = 0; kind < QUOTA_KINDS; kind++)
        if (limit[kind] != NO_LIMIT) {
            struct quota *quota = find_or_add(&state->quotas, key, key_size, sizeof *quota);
            memcpy(quota->limit, limit, sizeof limit);
            return quota;
        }
    return NULL;
}

/* `name` is "QUEUE\0OWNER\0KEY\0", whose beginnings name the wider scopes. */
static void join_queue(struct plan_state *state, struct lane *lane, const struct shape *shape,
                       const char *name, size_t size) {
    for (size_t i = 0; i < state->snapshot->queue_count && !lane->queue; i++)
        if (text_equal(state->snapshot->queues[i].name, shape->queue))
            lane->queue = &state->snapshot->queues[i];
    const struct queue_settings *queue = lane->queue;
    if (!queue)
        return;
    for (size_t i = 0; i < queue->weights.count; i++)
        if (text_equal(queue->weights.items[i].name, shape->owner))
            lane->weight = (double)max_i64(queue->weights.items[i].amount, 1) / WHOLE;
    size_t queue_size = strlen(shape->queue) + 1;
    lane->quotas[SCOPE_QUEUE] = quota_of(state, &queue->limits, name, queue_size);
    lane->quotas[SCOPE_OWNER] =
        quota_of(state, &queue->owner_limits, name, queue_size + strlen(shape->owner) + 1);
    if (shape->share_key)
        lane->quotas[SCOPE_SHARE_KEY] = quota_of(state, &queue->share_key_limits, name, size);
}

struct lane *lane_of(struct plan_state *state, const struct shape *shape) {
    const char *share_key = shape->share_key ? shape->share_key : "";
    OWNED(buffer_clear) struct buffer name = {0};
    buffer_add(&name, shape->queue, strlen(shape->queue) + 1);
    buffer_add(&name, shape->owner, strlen(shape->owner) + 1);
    buffer_add(&name, share_key, strlen(share_key) + 1);
    struct lane *lane = find_or_add(&state->lanes, name.data, name.size, sizeof *lane);
    if (lane->owner)
        return lane;
    lane->weight = 1;
    lane->owner =
        find_or_add(&state->owners, shape->owner, strlen(shape->owner), sizeof *lane->owner);
    join_queue(state, lane, shape, name.data, name.size);
    if (state->memory) {
        lane->owner->standing = memory_standing(state->memory, shape->owner, NULL);
        lane->standing = memory_standing(state->memory, shape->owner, share_key);
    }
    return lane;
}

int64_t quota_wants(const struct demand *demand, size_t kind) {
    return kind == QUOTA_RUNNING ? 1 : demand_wants(demand, kind) * max_i64(demand->nodes, 1);
}

void quota_count(int64_t amounts[QUOTA_KINDS], const struct demand *demand) {
    for (size_t kind = 0; kind < QUOTA_KINDS; kind++)
        amounts[kind] += quota_wants(demand, kind);
}

void lane_charge(struct lane *lane, const struct demand *demand) {
    /* The weight is the queue's, and the share is the owner's over all queues, so that spreading
     * jobs over several gains nothing. */
    for (size_t resource = 0; resource < RESOURCE_CUSTOM; resource++)
        lane->owner->use[resource] += (double)quota_wants(demand, resource) / lane->weight;
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        if (lane->quotas[scope])
            quota_count(lane->quotas[scope]->used, demand);
}

double owner_share(const struct plan_state *state, const struct owner *owner) {
    double dominant = 0;
    for (size_t resource = 0; resource < RESOURCE_CUSTOM; resource++)
        if (state->capacity[resource] > 0)
            dominant = fmax(dominant, owner->use[resource] / state->capacity[resource]);
    return dominant;
}

/* As rule (c) for reservations: a claim that waits for parents lets their children by. */
static bool may_pass_claim(struct plan_state *state, const struct group *group, int scope) {
    const struct quota *quota = group->lane->quotas[scope];
    const struct group *claimant = quota->claimant;
    for (size_t i = 0; claimant->awaits_parents && i < group->shape->ancestor_count; i++) {
        const struct holder *parent = state_holder(state, group->shape->ancestors[i]);
        if (!parent)
            continue;
        bool in_the_way = parent->obstructs || parent->lane->quotas[scope] == quota;
        if (parent->source->blocked_on_count ||
            (in_the_way && !descends_from(claimant->shape, parent->job)))
            return true;
    }
    return false;
}

static void use_beside(struct plan_state *state, const struct group *group, int scope,
                       enum quota_test test, int64_t used[QUOTA_KINDS]) {
    const struct quota *quota = group->lane->quotas[scope];
    const int64_t *base = test >= BESIDE_ALL       ? quota->used
                          : test == BESIDE_PARENTS ? quota->by_parents
                                                   : quota->by_stuck;
    if (test != BESIDE_NOBODY)
        memcpy(used, base, sizeof quota->used);
    for (size_t i = 0; test == BESIDE_ANCESTORS && i < group->shape->ancestor_count; i++) {
        const struct holder *holder = state_holder(state, group->shape->ancestors[i]);
        if (holder && !holder->stuck && holder->lane->quotas[scope] == quota)
            quota_count(used, &holder->shape->demand);
    }
    const struct group *claimant = quota->claimant;
    if (test == BESIDE_CLAIMS && claimant && claimant != group &&
        claimant->shape->priority >= group->shape->priority && !may_pass_claim(state, group, scope))
        quota_count(used, claimant->demand);
}

bool quota_exceeded(struct plan_state *state, const struct group *group, enum quota_test test,
                    struct excess *out) {
    for (int scope = SCOPE_COUNT - 1; scope >= 0; scope--) {
        const struct quota *quota = group->lane->quotas[scope];
        if (!quota)
            continue;
        int64_t used[QUOTA_KINDS] = {0};
        use_beside(state, group, scope, test, used);
        for (size_t kind = 0; kind < QUOTA_KINDS; kind++) {
            int64_t wanted = quota_wants(group->demand, kind), limit = quota->limit[kind];
            if (!wanted || limit == NO_LIMIT || wanted <= limit - used[kind])
                continue;
            if (out)
                *out = (struct excess){scope, kind, limit, used[kind]};
            return true;
        }
    }
    return false;
}

bool uses_quota(const struct holder *holder, const struct group *group,
                const struct excess *excess) {
    return holder->lane->quotas[excess->scope] == group->lane->quotas[excess->scope] &&
           quota_wants(&holder->shape->demand, excess->kind);
}

void quota_claim(struct plan_state *state, struct group *group, enum scope widest) {
    group->awaits_parents |= quota_exceeded(state, group, BESIDE_PARENTS, NULL);
    for (int scope = widest; scope < SCOPE_COUNT; scope++) {
        struct quota *quota = group->lane->quotas[scope];
        if (quota && quota->claimant)
            group->awaits_parents |= quota->claimant->awaits_parents;
        else if (quota)
            quota->claimant = group;
    }
}
