/* Why a wait will not end by itself, and what would end it. */
#include "queue/words.h"

#include "base/text.h"

enum { MAX_NAMED = 3 };

static const char *short_id(const struct subject *subject) {
    return subject->question->job && subject->question->id ? subject->question->id : "JOB";
}

static void explain_unavailable(const struct subject *subject, struct buffer *message,
                                struct buffer *hint) {
    const struct plan_state *state = subject->state;
    const struct group *group = subject->group;
    if (!state->snapshot->node_count) {
        buffer_add_text(message, "No node has joined the cluster yet.");
        buffer_add_text(hint, "Start a jobsubmit-worker; the job starts as soon as one has room.");
        return;
    }
    size_t count = set_count_common(group->capable, group->capable, state->words) -
                   set_count_common(group->capable, state->online, state->words);
    buffer_add_text(message, "Needs ");
    add_needs(message, group->demand);
    buffer_add_text(message, group->ranks > 1 ? ", and too few that could hold it take work: "
                                              : ", and none that could hold it takes work: ");
    const struct snapshot_node *best = NULL;
    size_t index = 0;
    FOR_EACH_MEMBER(i, state->words, group->capable[word] & ~state->online[word]) {
        const struct snapshot_node *node = &state->snapshot->nodes[i];
        if (!best || (node->state == NODE_DRAINING && !node->trouble))
            best = node;
        if (index == MAX_NAMED)
            continue;
        add_separator(message, index++, min_i64((int64_t)count, MAX_NAMED + 1));
        buffer_printf(message, "%s is %s", node->name,
                      node->state == NODE_OFFLINE ? "offline" : "draining");
        if (node->state == NODE_DRAINING && node->trouble)
            buffer_printf(message, " (%s)", node->trouble);
    }
    if (count > MAX_NAMED)
        buffer_printf(message, " and %zu more are offline or draining", count - MAX_NAMED);
    buffer_add_byte(message, '.');
    if (best)
        buffer_printf(hint,
                      best->state == NODE_OFFLINE ? "Start the worker on %s again"
                      : best->trouble             ? "Mend the trouble on %s"
                                                  : "Ask an admin to resume %s",
                      best->name);
    buffer_add_text(hint, ", or add a node that could hold the job.");
}

/* The nodes that the selectors allow; with `and_tools`, those of them that have the tools. */
static uint64_t *allowed_nodes(const struct subject *subject, bool and_tools, size_t *count) {
    const struct plan_state *state = subject->state;
    uint64_t *nodes = xcalloc(state->words, sizeof *nodes);
    for (size_t i = 0; i < state->snapshot->node_count; i++) {
        const struct inventory *inventory = state->snapshot->nodes[i].inventory;
        set_put(nodes, i,
                !rule_against(subject->group, inventory) &&
                    (!and_tools || has_tools(subject->group->demand, inventory)));
    }
    *count = set_count_common(nodes, nodes, state->words);
    return nodes;
}

static void add_rules(struct buffer *out, const struct label_rule *rules, size_t count) {
    for (size_t i = 0; i < count; i++) {
        add_separator(out, i, count);
        add_label_rule(out, &rules[i]);
    }
}

static void explain_labels(const struct subject *subject, struct buffer *message,
                           struct buffer *hint) {
    const struct demand *demand = subject->group->demand;
    const struct queue_settings *queue = subject->group->lane->queue;
    buffer_add_text(message, "No node matches ");
    if (demand->selector_count) {
        buffer_add_text(message, "its node_selector, ");
        add_rules(message, demand->selector, demand->selector_count);
    }
    if (queue && queue->selector_count) {
        buffer_printf(message, "%sthe node_selector of queue %s, ",
                      demand->selector_count ? ", together with " : "", queue->name);
        add_rules(message, queue->selector, queue->selector_count);
    }
    buffer_add_byte(message, '.');
    buffer_printf(hint,
                  "`jobsubmit nodes` shows the labels. Change the %s, or start a worker with "
                  "--label KEY=VALUE.",
                  demand->selector_count ? "selector" : "queue");
}

static void explain_tools(const struct subject *subject, const uint64_t *nodes,
                          struct buffer *message, struct buffer *hint) {
    const struct demand *demand = subject->group->demand;
    buffer_add_text(message, "Its environment needs ");
    add_tool(message, demand);
    buffer_add_text(message, ", which no node that it may use has");
    OWNED(strings_clear) struct strings versions = {0};
    FOR_EACH_MEMBER(i, subject->state->words, nodes[word]) {
        const struct strings *pythons = &subject->state->snapshot->nodes[i].inventory->pythons;
        for (size_t j = 0; !demand->needs_conda && j < pythons->count && versions.count < 8; j++)
            if (!strings_contain(&versions, pythons->items[j]))
                strings_add(&versions, pythons->items[j]);
    }
    for (size_t i = 0; i < versions.count; i++) {
        add_separator(message, i, versions.count);
        buffer_printf(message, "%s%s", i ? "" : "; they have Python ", versions.items[i]);
    }
    buffer_add_byte(message, '.');
    buffer_printf(hint, "Install %s on a node and restart its worker%s.",
                  demand->needs_conda ? "micromamba, mamba or conda" : "that Python",
                  versions.count ? ", or ask for a version that is there" : "");
}

/* The flags that ask for no more than the room has; false if it has none of something. */
static bool add_flags_to_fit(struct buffer *out, const struct group *group, const struct node *node,
                             const struct room *room) {
    static const char *const flags[] = {"gpus", "cpus", "memory"};
    const struct demand *demand = group->demand;
    for (size_t r = 0; r < RESOURCE_CUSTOM + demand->custom_count; r++) {
        int64_t amount = room_has(room, demand, group->usable[node->equipment], r);
        if (amount >= demand_wants(demand, r))
            continue;
        if (amount < (r == RESOURCE_MEMORY ? MIB : 1))
            return false;
        if (r >= RESOURCE_CUSTOM) {
            buffer_add_text(out, " --resource ");
            text_add_shell_word(out, demand->custom[r - RESOURCE_CUSTOM].name);
            buffer_printf(out, "=%s", format_amount(amount).text);
        } else if (r == RESOURCE_MEMORY) {
            int64_t unit = amount >= 8 * GIB || amount % GIB == 0 ? GIB : MIB;
            buffer_printf(out, " --memory %s%s", format_amount(amount / unit * WHOLE).text,
                          unit == GIB ? "GiB" : "MiB");
        } else {
            buffer_printf(out, " --%s %s", flags[r], format_amount(amount).text);
        }
    }
    return true;
}

static bool stays_in_the_way(const struct holder *holder, const void *subject) {
    const struct subject *it = subject;
    return it->reason == WAIT_DEADLOCK ? holder->stuck : is_stuck_or_ancestor(holder, it->group);
}

static bool hosts_ancestor(const struct node *node, const struct group *group) {
    const struct tenant *tenant = node->tenants;
    while (tenant && !descends_from(group->shape, tenant->holder->job))
        tenant = tenant->next;
    return tenant != NULL;
}

/* Of the nodes that stuck jobs or ancestors spoil, the one that they spoil least; or NULL if they
 * hold a quota rather than room. */
static struct node *least_spoiled_node(const struct subject *subject) {
    struct plan_state *state = subject->state;
    const struct group *group = subject->group;
    struct node *best = NULL;
    double least = 0;
    if (set_count_common(group->viable, group->viable, state->words) >= group->ranks)
        return NULL;
    FOR_EACH_MEMBER(i, state->words,
                    group->capable[word] & state->online[word] & ~group->viable[word]) {
        struct node *node = &state->nodes[i];
        if (subject->reason == WAIT_HELD_BY_PARENT && !hosts_ancestor(node, group))
            continue;
        double lack = room_lacks(room_beside(node, stays_in_the_way, subject), group->demand,
                                 group->usable[node->equipment]);
        if (!best || lack < least) {
            best = node;
            least = lack;
        }
    }
    return best;
}

char *shrinking_command(const struct subject *subject) {
    const struct group *group = subject->group;
    struct node *node = NULL;
    const struct room *room = NULL;
    if (group->ranks > 1 || quota_exceeded(subject->state, group, BESIDE_ANCESTORS, NULL))
        return NULL;
    if (subject->reason == WAIT_INFEASIBLE || subject->reason == WAIT_NODES_UNAVAILABLE) {
        size_t count;
        OWNED(drop_memory) uint64_t *nodes = allowed_nodes(subject, true, &count);
        for (size_t word = 0; word < subject->state->words; word++)
            nodes[word] &= subject->state->online[word];
        node = closest_node(subject, nodes, true);
        room = node ? room_beside(node, NULL, NULL) : NULL;
    } else if (subject->reason == WAIT_RESOURCES) {
        OWNED(drop_memory) uint64_t *nodes = xcalloc(subject->state->words, sizeof *nodes);
        FOR_EACH_MEMBER(i, subject->state->words, group->viable[word]) {
            const struct reservation *kept = subject->state->nodes[i].reservations;
            set_put(nodes, i,
                    !kept || (kept->group == group && !kept->next && is_next_in_group(subject)));
        }
        node = closest_node(subject, nodes, false);
        room = node ? &node->free : NULL;
    } else if (wait_reason_is_hang(subject->reason) && (node = least_spoiled_node(subject))) {
        room = room_beside(node, stays_in_the_way, subject);
    }
    OWNED(buffer_clear) struct buffer command = {0};
    buffer_printf(&command, "jobsubmit update %.8s", short_id(subject));
    return room && add_flags_to_fit(&command, group, node, room) ? buffer_take(&command) : NULL;
}

static void add_shrinking_hint(struct buffer *hint, const struct subject *subject,
                               const char *otherwise) {
    OWNED(drop_memory) char *command = shrinking_command(subject);
    if (command)
        buffer_printf(hint, "Ask for less (`%s`), or %s.", command, otherwise);
    else
        buffer_printf(hint, "Change what it asks for, or %s.", otherwise);
}

static void explain_size(const struct subject *subject, const uint64_t *nodes, size_t count,
                         struct buffer *message, struct buffer *hint) {
    const struct plan_state *state = subject->state;
    const struct group *group = subject->group;
    size_t capable = set_count_common(group->capable, group->capable, state->words);
    buffer_add_text(message, "Needs ");
    add_needs(message, group->demand);
    struct node *node = closest_node(subject, nodes, true);
    if (capable || !node) {
        buffer_printf(message, ", but only %zu could hold that.", capable);
        buffer_add_text(hint, "Ask for fewer nodes, or add more.");
        return;
    }
    buffer_printf(
        message, ", but no node%s has that much, even when idle; the closest is %s, with ",
        count < state->snapshot->node_count ? " with the labels and tools that it needs" : "",
        node->source->name);
    const struct inventory *inventory = node->source->inventory;
    bool wrong_gpus = group->demand->gpus &&
                      group->demand->gpus <= (int64_t)inventory->gpu_count * WHOLE &&
                      count_bits(group->usable[node->equipment]) * WHOLE < group->demand->gpus;
    if (wrong_gpus)
        add_inventory(message, inventory);
    else
        add_shortage(message, group, node, room_beside(node, NULL, NULL), false);
    buffer_add_byte(message, '.');
    for (size_t slot = 0; wrong_gpus && group->demand->gpus > WHOLE && slot < inventory->gpu_count;
         slot++)
        if (inventory->gpus[slot].mig) {
            buffer_add_text(message, " A job can use only one MIG slice.");
            break;
        }
    add_shrinking_hint(hint, subject, "add a node that has it");
}

static void explain_infeasible(const struct subject *subject, struct buffer *message,
                               struct buffer *hint) {
    const struct group *group = subject->group;
    struct excess excess;
    if (quota_exceeded(subject->state, group, BESIDE_NOBODY, &excess)) {
        add_limit(message, group, &excess);
        if (excess.kind != QUOTA_RUNNING) {
            buffer_add_text(message, ", but this job alone needs ");
            add_quota_amount(message, excess.kind, quota_wants(group->demand, excess.kind));
        }
        buffer_add_byte(message, '.');
        buffer_add_text(hint,
                        "Ask for less, use another queue, or ask an admin to raise the limit.");
        return;
    }
    size_t labelled_count, equipped_count;
    OWNED(drop_memory) uint64_t *labelled = allowed_nodes(subject, false, &labelled_count);
    OWNED(drop_memory) uint64_t *equipped = allowed_nodes(subject, true, &equipped_count);
    if (!labelled_count)
        explain_labels(subject, message, hint);
    else if (!equipped_count)
        explain_tools(subject, labelled, message, hint);
    else
        explain_size(subject, equipped, equipped_count, message, hint);
}

/* One of the jobs that a stuck holder waits for; NULL if it is beyond the known heads. */
static const char *awaited_id(struct plan_state *state, const struct holder *holder) {
    int64_t job = holder->source->blocked_on[0];
    const struct holder *running = state_holder(state, job);
    for (size_t i = 0; !running && i < holder->descendant_count; i++) {
        const struct snapshot_group *group = holder->descendants[i]->source;
        for (size_t head = 0; head < group->head_count; head++)
            if (group->heads[head].job == job)
                return group->heads[head].id;
    }
    return running ? running->id : NULL;
}

/* A warning is stored, and shown to all who see the job: it names only its owner's jobs. */
static void add_culprit(struct buffer *message, const struct subject *subject,
                        const struct holder *holder) {
    const struct shape *shape = subject->group->shape;
    if (!text_equal(holder->shape->owner, shape->owner)) {
        buffer_add_text(message, "another owner's job");
    } else {
        buffer_add_text(message, !descends_from(shape, holder->job)   ? "job "
                                 : shape->ancestors[0] == holder->job ? "its parent "
                                                                      : "its ancestor ");
        add_job(message, holder->id, holder->name);
    }
    buffer_add_text(message, " holds ");
    add_demand(message, &holder->shape->demand);
    if (!holder->stuck)
        return;
    const char *awaited = awaited_id(subject->state, holder);
    if (awaited && text_equal(awaited, subject->question->id))
        buffer_add_text(message, " and waits for it");
    else if (awaited && text_equal(holder->shape->owner, shape->owner))
        buffer_printf(message, " and waits for job %.8s", awaited);
    else
        buffer_add_text(message, " and waits for a job that cannot start");
}

struct culprits {
    const struct holder *named[MAX_NAMED];
    size_t count;
};

/* The job's own ancestors come first. */
static void note_culprit(struct culprits *culprits, const struct subject *subject,
                         const struct holder *holder, struct strings *blockers) {
    add_blocker(subject, blockers, holder->id, holder->shape);
    size_t place = culprits->count++;
    if (place < MAX_NAMED)
        culprits->named[place] = holder;
    if (place && descends_from(subject->group->shape, holder->job)) {
        culprits->named[place < MAX_NAMED ? place : MAX_NAMED - 1] = culprits->named[0];
        culprits->named[0] = holder;
    }
}

static void find_room_culprits(const struct subject *subject, struct node *node,
                               struct culprits *culprits, struct buffer *message,
                               struct strings *blockers) {
    const struct group *group = subject->group;
    const struct room *room = room_beside(node, stays_in_the_way, subject);
    buffer_printf(message, ", but %s has only ", node->source->name);
    add_shortage(message, group, node, room, true);
    buffer_add_text(message, " left while ");
    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next)
        if (stays_in_the_way(tenant->holder, subject) &&
            holds_what_lacks(tenant->holder, group, node, room))
            note_culprit(culprits, subject, tenant->holder, blockers);
}

static void find_quota_culprits(const struct subject *subject, struct culprits *culprits,
                                struct buffer *message, struct strings *blockers) {
    struct plan_state *state = subject->state;
    struct excess excess;
    enum quota_test test = subject->reason == WAIT_DEADLOCK ? BESIDE_STUCK : BESIDE_ANCESTORS;
    buffer_add_text(message, ". ");
    if (!quota_exceeded(state, subject->group, test, &excess))
        return;
    add_limit(message, subject->group, &excess);
    buffer_add_text(message, ", and ");
    for (size_t i = 0; i < state->snapshot->holder_count; i++) {
        const struct holder *holder = &state->holders[i];
        if (stays_in_the_way(holder, subject) && uses_quota(holder, subject->group, &excess))
            note_culprit(culprits, subject, holder, blockers);
    }
}

static void explain_held(const struct subject *subject, struct buffer *message, struct buffer *hint,
                         struct strings *blockers) {
    if (subject->question->job)
        buffer_printf(message, "Job %.8s needs ", short_id(subject));
    else
        buffer_add_text(message, "Needs ");
    add_needs(message, subject->group->demand);
    struct culprits culprits = {0};
    struct node *node = least_spoiled_node(subject);
    if (node)
        find_room_culprits(subject, node, &culprits, message, blockers);
    else
        find_quota_culprits(subject, &culprits, message, blockers);
    for (size_t i = 0; i < culprits.count && i < MAX_NAMED; i++) {
        buffer_add_text(message, i ? ", and " : "");
        add_culprit(message, subject, culprits.named[i]);
    }
    if (culprits.count > MAX_NAMED)
        buffer_printf(message, ", and %zu more do likewise", culprits.count - MAX_NAMED);
    buffer_add_text(message, subject->reason == WAIT_DEADLOCK
                                 ? ". None of them can go on."
                                 : ". If the parent waits for this job, it will wait for ever.");

    bool holds_gpus = culprits.count && culprits.named[0]->shape->demand.gpus;
    buffer_printf(hint,
                  "%sA job that only waits for others should ask for fewer CPUs, or 0 "
                  "(--cpus 0)%s. Or %s.",
                  subject->reason == WAIT_DEADLOCK ? "Cancel one of the jobs that wait. " : "",
                  holds_gpus ? ", and no GPUs" : "",
                  node ? "add a node" : "use another queue for its children");
}

void explain_hang(const struct subject *subject, struct buffer *message, struct buffer *hint,
                  struct strings *blockers) {
    if (subject->reason == WAIT_NODES_UNAVAILABLE)
        explain_unavailable(subject, message, hint);
    else if (subject->reason == WAIT_INFEASIBLE)
        explain_infeasible(subject, message, hint);
    else
        explain_held(subject, message, hint, blockers);
}
