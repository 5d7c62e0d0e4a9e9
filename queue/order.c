/* Whose turn it is: by priority, then the owner with the least share, then that owner's share key
 * that has waited longest for a turn, then arrival. Each level is a heap of the level below, so a
 * start costs a few comparisons however many shapes wait. */
#include "queue/state.h"

/* How long fair share alone may keep an owner's first job from reserving ahead of others. */
#define PATIENCE DAY

enum level { LEVEL_ROOT, LEVEL_OWNER, LEVEL_SHARE_KEY, LEVEL_GROUP };

struct entry {
    double share;
    int64_t turn, arrival;
    struct group *group; /* The one that is next. */
    struct entry *below; /* A heap. */
    size_t count;
};

static bool goes_before(const struct entry *a, const struct entry *b) {
    return a->share != b->share ? a->share < b->share
           : a->turn != b->turn ? a->turn < b->turn
                                : a->arrival < b->arrival;
}

static void sift_down(struct entry *heap, size_t count, size_t at) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && goes_before(&heap[child + 1], &heap[child]);
        if (!goes_before(&heap[child], &heap[at]))
            return;
        struct entry parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static void refresh(const struct plan_state *state, struct entry *entry, enum level level) {
    if (level != LEVEL_GROUP)
        entry->group = entry->below[0].group;
    const struct lane *lane = entry->group->lane;
    entry->arrival = entry->group->next_job;
    if (level == LEVEL_SHARE_KEY)
        entry->turn = lane->standing->turn;
    if (level == LEVEL_OWNER) {
        entry->turn = lane->owner->standing->turn;
        entry->share = owner_share(state, lane->owner) + lane->owner->standing->recent_share;
    }
}

static bool same_branch(const struct group *a, const struct group *b, enum level level) {
    return level == LEVEL_OWNER
               ? a->lane->owner == b->lane->owner
               : level == LEVEL_SHARE_KEY && a->lane->standing == b->lane->standing;
}

/* `spare` has, for each level, unused entries enough for all the groups. */
static struct entry build(const struct plan_state *state, struct group **groups, size_t count,
                          enum level level, struct entry **spare) {
    struct entry entry = {.group = groups[0]};
    if (level != LEVEL_GROUP) {
        entry.below = spare[level];
        for (size_t first = 0, end = 1; first < count; first = end++) {
            while (end < count && same_branch(groups[first], groups[end], level + 1))
                end++;
            entry.below[entry.count++] =
                build(state, groups + first, end - first, level + 1, spare);
        }
        spare[level] += entry.count;
        for (size_t i = entry.count / 2; i-- > 0;)
            sift_down(entry.below, entry.count, i);
    }
    refresh(state, &entry, level);
    return entry;
}

/* Puts the first group back in its place after its turn. Returns whether anything is left. */
static bool reorder(const struct plan_state *state, struct entry *entry, enum level level,
                    bool group_stays) {
    if (level != LEVEL_GROUP) {
        if (!reorder(state, &entry->below[0], level + 1, group_stays))
            entry->below[0] = entry->below[--entry->count];
        sift_down(entry->below, entry->count, 0);
    }
    bool stays = level == LEVEL_GROUP ? group_stays : entry->count > 0;
    if (stays)
        refresh(state, entry, level);
    return stays;
}

static bool insists(const struct group *group) {
    const struct standing *standing = group->lane->owner->standing;
    return standing->insistent && standing->longest_waiter == group->next_job;
}

/* By priority; within it, the groups of each branch stand together. */
static int compare_groups(const void *a, const void *b) {
    const struct group *left = *(struct group *const *)a, *right = *(struct group *const *)b;
    if (left->priority != right->priority)
        return COMPARE(right->priority, left->priority);
    if (left->lane->owner != right->lane->owner)
        return COMPARE((uintptr_t)left->lane->owner, (uintptr_t)right->lane->owner);
    return COMPARE((uintptr_t)left->lane->standing, (uintptr_t)right->lane->standing);
}

static int by_wait(const void *a, const void *b) {
    const struct standing *left = (*(struct group *const *)a)->lane->owner->standing;
    const struct standing *right = (*(struct group *const *)b)->lane->owner->standing;
    return left->waiting_since != right->waiting_since
               ? COMPARE(left->waiting_since, right->waiting_since)
               : COMPARE(left->longest_waiter, right->longest_waiter);
}

static bool run_insistent(struct group **groups, size_t count, turn_taker *take_turn,
                          void *context) {
    OWNED(drop_memory) struct group **insistent = NULL;
    size_t insistent_count = 0;
    for (size_t i = 0; i < count; i++)
        if (insists(groups[i]))
            *APPEND(insistent, insistent_count) = groups[i];
    if (insistent_count)
        qsort(insistent, insistent_count, sizeof *insistent, by_wait);
    for (size_t i = 0; i < insistent_count; i++)
        if (take_turn(context, insistent[i]) == TURN_STOP_PASS)
            return false;
    return true;
}

static bool run_priority(struct plan_state *state, struct group **groups, size_t count,
                         turn_taker *take_turn, void *context) {
    if (!run_insistent(groups, count, take_turn, context))
        return false;
    size_t left = 0;
    for (size_t i = 0; i < count; i++)
        if (!groups[i]->order && groups[i]->next_job)
            groups[left++] = groups[i];
    if (!left)
        return true;
    OWNED(drop_memory) struct entry *entries = xcalloc(3 * left, sizeof *entries);
    struct entry *spare[] = {entries, entries + left, entries + 2 * left};
    struct entry root = build(state, groups, left, LEVEL_ROOT, spare);
    enum turn_result result;
    do
        result = take_turn(context, root.group);
    while (result != TURN_STOP_PASS && reorder(state, &root, LEVEL_ROOT, result == TURN_AGAIN));
    return result != TURN_STOP_PASS;
}

/* Returns whether every group had its turn. */
bool run_in_order(struct plan_state *state, turn_taker *take_turn, void *context) {
    OWNED(drop_memory)
    struct group **groups = xcalloc(state->snapshot->group_count, sizeof *groups);
    size_t count = 0;
    for (size_t i = 0; i < state->snapshot->group_count; i++)
        if (!state->groups[i].hangs)
            groups[count++] = &state->groups[i];
    qsort(groups, count, sizeof *groups, compare_groups);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && groups[end]->priority == groups[first]->priority)
            end++;
        if (!run_priority(state, groups + first, end - first, take_turn, context))
            return false;
    }
    return true;
}

/* An owner with a smaller share goes first, and could so undo another's reservation for ever. One
 * job of each owner therefore comes to insist on its place, once that has happened to it. */
void order_note_waiting(struct plan_state *state, struct group *group) {
    group->order = ++state->waiting_count;
    struct owner *owner = group->lane->owner;
    struct standing *standing = owner->standing;
    int64_t job = group->next_job;
    if (!owner->first_waiter)
        owner->first_waiter = job;
    if (job != standing->longest_waiter)
        return;
    owner->waiter_seen = true;
    if (state->snapshot->now - standing->waiting_since >= PATIENCE || was_overtaken(state, group))
        standing->insistent = true;
}

static void remember_owner(const struct plan_state *state, struct owner *owner,
                           bool pass_complete) {
    struct standing *standing = owner->standing;
    standing->share = owner_share(state, owner);
    if (!pass_complete || owner->waiter_seen || standing->longest_waiter == owner->first_waiter)
        return;
    standing->longest_waiter = owner->first_waiter;
    standing->waiting_since = state->snapshot->now;
    standing->insistent = false;
}

void order_remember(struct plan_state *state, bool pass_complete) {
    for (size_t i = 0; i < state->snapshot->holder_count; i++)
        if (!state->holders[i].lane->owner->standing->share)
            remember_owner(state, state->holders[i].lane->owner, pass_complete);
    for (size_t i = 0; i < state->snapshot->group_count; i++)
        remember_owner(state, state->groups[i].lane->owner, pass_complete);
}
