/* A job's place in line among those that want the same nodes. Later arrivals and changing shares
 * make this an estimate: it supposes that owners, and an owner's share keys, take equal turns. */
#include "queue/phrases.h"

#include <string.h>

bool groups_compete(const struct plan_state *state, const struct group *a, const struct group *b) {
    return a == b || (!a->hangs && !b->hangs && sets_overlap(a->viable, b->viable, state->words));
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

static size_t wait_index_of(const struct group *group) {
    return group->wait_index ? group->wait_index : SIZE_MAX;
}

static int by_wait_index(const void *a, const void *b) {
    return COMPARE(((const struct waiter *)a)->wait_index, ((const struct waiter *)b)->wait_index);
}

/* Made once for a plan, and packed, since every question scans it. */
static void index_waiters(struct plan_state *state) {
    size_t count = state->snapshot->group_count, size = state->words * sizeof(uint64_t);
    state->waiters = state_allocate(state, count, sizeof *state->waiters);
    for (const struct group *group = state->groups; group != state->groups + count; group++) {
        int64_t waiting = group->source->count - (int64_t)group->started;
        if (waiting && !group->hangs)
            state->waiters[state->waiter_count++] =
                (struct waiter){group,   group->association, group->priority,
                                waiting, group->next_job,    wait_index_of(group)};
    }
    qsort(state->waiters, state->waiter_count, sizeof *state->waiters, by_wait_index);
    state->waiters_nodes = state_allocate(state, state->waiter_count, size);
    for (size_t i = 0; i < state->waiter_count; i++)
        memcpy(state->waiters_nodes + i * state->words, state->waiters[i].group->viable, size);
}

struct competition {
    int64_t higher;    /* Jobs of a higher priority. */
    struct tally line; /* The job and those before it in its own association. */
    /* Its rivals: lists of its owner's other associations, and of other owners. */
    struct tally *associations, *owners;
    int64_t rivals_ahead; /* How many of those are sure to start a job first. */
};

static void count_rival(struct competition *competition, const struct waiter *waiter,
                        bool same_owner) {
    struct tally *tally =
        same_owner ? &waiter->association->tally : &waiter->association->owner->tally;
    struct tally **list = same_owner ? &competition->associations : &competition->owners;
    if (!tally->count) {
        *tally = (struct tally){.wait_index = waiter->wait_index, .next = *list};
        *list = tally;
        competition->rivals_ahead += waiter->wait_index <= competition->line.wait_index;
    }
    tally->count += waiter->count;
}

/* Stops once the job is known to be beyond MAX_POSITION, which bounds the cost of most questions.
 */
static void count_waiters(struct plan_state *state, const struct group *ours, int64_t job,
                          struct competition *competition) {
    if (!state->waiters)
        index_waiters(state);
    for (size_t i = 0;
         i < state->waiter_count &&
         competition->higher + competition->line.count + competition->rivals_ahead <= MAX_POSITION;
         i++) {
        const struct waiter *it = &state->waiters[i];
        if (it->priority < ours->priority || it->group == ours ||
            !sets_overlap(ours->viable, state->waiters_nodes + i * state->words, state->words))
            continue;
        if (it->priority > ours->priority)
            competition->higher += it->count;
        else if (it->association != ours->association)
            count_rival(competition, it, it->association->owner == ours->association->owner);
        else if (it->next_job < job)
            competition->line.count += it->count == 1 ? 1 : count_before(it->group, job, false);
    }
}

/* `ours` and the rivals' jobs that go while it waits for the last of its own. Empties the rivals.
 */
static struct tally take_turns(struct tally ours, struct tally *rivals) {
    struct tally all = ours;
    for (struct tally *rival = rivals; rival; rival = rival->next) {
        all.count += min_i64(rival->count, ours.count - (rival->wait_index > ours.wait_index));
        all.wait_index = rival->wait_index < all.wait_index ? rival->wait_index : all.wait_index;
        rival->count = 0;
    }
    return all;
}

int position_of(const struct subject *subject) {
    const struct group *ours = subject->group;
    if (subject->reason == WAIT_SCHEDULING)
        return 1;
    int64_t job = subject->question->job ? subject->question->job : NEVER;
    struct competition competition = {.line = {.count = 1, .wait_index = wait_index_of(ours)}};
    if (ours->source)
        competition.line.count += count_before(ours, job, true);
    if (!ours->hangs)
        count_waiters(subject->state, ours, job, &competition);
    int64_t position =
        competition.higher +
        take_turns(take_turns(competition.line, competition.associations), competition.owners)
            .count;
    return position <= MAX_POSITION ? (int)position : 0;
}
