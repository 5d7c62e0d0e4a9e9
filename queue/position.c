/* A job's place in line among those that want the same nodes. Later arrivals and changing shares
 * make this an estimate: it supposes that owners, and an owner's share keys, take equal turns. */
#include "queue/words.h"

bool groups_compete(const struct plan_state *state, const struct group *a, const struct group *b) {
    return a == b ||
           (!a->hangs && !b->hangs && set_count_common(a->viable, b->viable, state->words));
}

/* How many of the group's waiting jobs arrived before `job`. Beyond the known heads, all but the
 * job itself are taken to have. */
static int64_t count_before(const struct group *group, int64_t job, bool is_its_group) {
    const struct snapshot_group *source = group->source;
    size_t first = group->started;
    for (size_t end = source->head_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (source->heads[middle].job < job)
            first = middle + 1;
        else
            end = middle;
    }
    int64_t count = (int64_t)first;
    if (first == source->head_count)
        count = max_i64(count, source->count - (is_its_group && job != NEVER));
    return count - (int64_t)group->started;
}

static size_t order_of(const struct group *group) {
    return group->order ? group->order : SIZE_MAX;
}

static void tally_add(struct tally *tally, int64_t count, size_t order) {
    if (!tally->count || order < tally->order)
        tally->order = order;
    tally->count += count;
}

/* How many of a rival's jobs go while `ours` waits for the last of its own; empties the rival. */
static int64_t take_turns(struct tally *rival, const struct tally *ours) {
    int64_t count = min_i64(rival->count, ours->count - (rival->order > ours->order));
    *rival = (struct tally){0};
    return count;
}

int position_of(const struct subject *subject) {
    const struct plan_state *state = subject->state;
    const struct group *ours = subject->group, *end = state->groups + state->snapshot->group_count;
    if (subject->reason == WAIT_SCHEDULING)
        return 1;
    int64_t job = subject->question->job ? subject->question->job : NEVER, higher = 0;
    struct tally line = {1, order_of(ours)};
    for (const struct group *group = state->groups; group != end; group++) {
        int64_t waiting = group->source->count - (int64_t)group->started;
        if (!waiting || group->shape->priority < ours->shape->priority ||
            !groups_compete(state, ours, group))
            continue;
        if (group->shape->priority > ours->shape->priority)
            higher += waiting;
        else if (group->lane == ours->lane)
            line.count += count_before(group, job, group == ours);
        else if (group->lane->owner == ours->lane->owner)
            tally_add(&group->lane->tally, waiting, order_of(group));
        else
            tally_add(&group->lane->owner->tally, waiting, order_of(group));
    }
    struct tally owners_line = line;
    for (const struct group *group = state->groups; group != end; group++)
        if (group->lane->tally.count)
            tally_add(&owners_line, take_turns(&group->lane->tally, &line), order_of(group));
    int64_t position = higher + owners_line.count;
    for (const struct group *group = state->groups; group != end; group++)
        if (group->lane->owner->tally.count)
            position += take_turns(&group->lane->owner->tally, &owners_line);
    return position <= MAX_POSITION ? (int)position : 0;
}
