#include "server/scheduler/snapshot.h"

#include <string.h>

#include "base/clock.h"
#include "server/scheduler/silence.h"

/* A view with the arrays that it points to. Shapes, names and inventories stay the model's, which
 * retires rather than frees them. */
struct view {
    struct scheduler_view posted;
    struct snapshot_node *nodes;
    struct node_facts *facts;
    int64_t (*warm)[WARM_KEYS];
    struct snapshot_holder *holders;
    struct placement *placements;
    int64_t *targets;
    struct snapshot_group *groups;
    struct snapshot_head *heads;
};

static enum node_state state_of(const struct model_node *node, enum node_contact contact) {
    if (contact == NODE_SILENT)
        return NODE_OFFLINE;
    return node->draining || node->trouble ? NODE_DRAINING : NODE_ONLINE;
}

static uint64_t fenced_gpus(const struct model_node *node) {
    uint64_t fenced = node->drained_gpus;
    for (size_t i = 0; i < json_array_size(node->problems); i++) {
        const json_t *slots = json_object_get(json_array_get(node->problems, i), "gpus");
        for (size_t j = 0; j < json_array_size(slots); j++)
            fenced |=
                UINT64_C(1) << (json_integer_value(json_array_get(slots, j)) & (MAX_NODE_GPUS - 1));
    }
    return fenced;
}

static void add_nodes(struct view *view, const struct model *model) {
    size_t count = model->nodes.count;
    view->nodes = xcalloc(count, sizeof *view->nodes);
    view->facts = xcalloc(count, sizeof *view->facts);
    view->warm = xcalloc(count, sizeof *view->warm);
    for (size_t i = 0; i < count; i++) {
        const struct model_node *node = model->nodes.items[i];
        const struct node_details *details = node->details;
        enum node_contact contact = silence_contact(model, node, view->posted.snapshot.now);
        memcpy(view->warm[i], node->warm, sizeof node->warm);
        view->nodes[i] = (struct snapshot_node){
            .key = node->key,
            .name = details->name,
            .state = state_of(node, contact),
            .is_awaited = contact == NODE_AWAITED,
            .trouble = node->trouble,
            .inventory = &details->inventory,
            .fenced = fenced_gpus(node),
            .warm = view->warm[i],
            .warm_count = (size_t)min_i64((int64_t)node->warm_count, WARM_KEYS),
            .data = node->data,
        };
        view->facts[i] = (struct node_facts){.key = node->key,
                                             .revision = details->revision,
                                             .address = details->address,
                                             .version = details->version,
                                             .seen_at = node->seen_at,
                                             .vitals = node->vitals,
                                             .departed = node->departed,
                                             .in_outage = node->in_outage,
                                             .drained_gpus = node->drained_gpus,
                                             .problems = node->problems,
                                             .conflict = node->conflict};
    }
    view->posted.snapshot.nodes = view->nodes;
    view->posted.snapshot.node_count = count;
    view->posted.nodes = view->facts;
}

static void note_offline_nodes(struct model *model, const struct scheduler_view *view) {
    model->offline_before = view->snapshot.now - service_silence_limit(model->service);
    for (size_t i = 0; i < view->snapshot.node_count; i++)
        if (view->snapshot.nodes[i].is_awaited)
            model->offline_before = min_i64(model->offline_before, view->nodes[i].seen_at);
}

/* None on a node that has been deleted; and no GPU that it has ceased to have. */
static size_t place_run(const struct view *view, const struct model *model, struct model_run *run,
                        struct placement *out) {
    /* A search for every run would be much of a large cluster's pass. */
    if (run->place >= model->nodes.count || view->nodes[run->place].key != run->node) {
        if (!keyed_find(&model->nodes, run->node))
            return 0;
        run->place = keyed_place(&model->nodes, run->node);
    }
    size_t slots = view->nodes[run->place].inventory->gpu_count;
    uint64_t present = slots < MAX_NODE_GPUS ? (UINT64_C(1) << slots) - 1 : UINT64_MAX;
    *out = (struct placement){run->place, run->gpus & present};
    return 1;
}

static void add_waits(struct view *view, const struct model *model) {
    view->targets = xcalloc(model->waits.count, sizeof *view->targets);
    for (size_t i = 0; i < model->waits.count; i++) {
        const struct job_wait *wait = &model->waits.items[i];
        if (!keyed_find(&model->holders, wait->job))
            continue;
        struct snapshot_holder *holder = &view->holders[keyed_place(&model->holders, wait->job)];
        view->targets[i] = wait->target;
        if (holder->blocked_on_count++ == 0)
            holder->blocked_on = &view->targets[i];
    }
}

static void add_holders(struct view *view, const struct model *model) {
    size_t count = model->holders.count;
    view->holders = xcalloc(count, sizeof *view->holders);
    size_t runs = 0;
    for (size_t i = 0; i < count; i++)
        runs += ((const struct model_holder *)model->holders.items[i])->run_count;
    struct placement *next = view->placements = xcalloc(runs, sizeof *view->placements);
    for (size_t i = 0; i < count; i++) {
        const struct model_holder *holder = model->holders.items[i];
        struct placement *first = next;
        for (size_t run = 0; run < holder->run_count; run++)
            next += place_run(view, model, &holder->runs[run], next);
        view->holders[i] = (struct snapshot_holder){
            .job = holder->job,
            .id = holder->id,
            .name = holder->name,
            .shape = &holder->shape->shape,
            .placements = first,
            .placement_count = (size_t)(next - first),
            .assigned_at = holder->assigned_at,
            .started_at = holder->started_at,
            .is_stopping = holder->is_stopping,
            .stopped_at = holder->stopped_at,
            .makes_way_for = holder->makes_way_for,
            .saved_at = holder->saved_at,
        };
    }
    add_waits(view, model);
    view->posted.snapshot.holders = view->holders;
    view->posted.snapshot.holder_count = count;
}

/* Its jobs are about to be cancelled, blocked or patched, so room that is planned for them would
 * only be kept from others. */
static bool is_changing(const struct model *model, const struct shape *shape) {
    for (size_t i = 0; i < shape->ancestor_count; i++)
        if (key_list_has(&model->changing_families, shape->ancestors[i]))
            return true;
    return false;
}

static void add_groups(struct view *view, const struct model *model) {
    view->groups = xcalloc(model->groups.count, sizeof *view->groups);
    view->heads = xrealloc(NULL, model->group_of_head.count * sizeof *view->heads);
    struct snapshot_head *heads = view->heads;
    size_t count = 0;
    for (size_t i = 0; i < model->groups.count; i++) {
        const struct model_group *group = model->groups.items[i];
        if (!group->shape || group->head_count == 0 || is_changing(model, &group->shape->shape))
            continue;
        int64_t others = group->known_to == ALL_KNOWN ? 0 : max_i64(group->others, 1);
        view->groups[count++] =
            (struct snapshot_group){group->id, &group->shape->shape, heads, group->head_count,
                                    (int64_t)group->head_count + others};
        heads = mempcpy(heads, group->heads, group->head_count * sizeof *heads);
    }
    view->posted.snapshot.groups = view->groups;
    view->posted.snapshot.group_count = count;
}

static void free_view(struct scheduler_view *posted) {
    struct view *view = (struct view *)posted;
    if (!view)
        return;
    plan_free(posted->plan);
    free(view->nodes);
    free(view->facts);
    free(view->warm);
    free(view->holders);
    free(view->placements);
    free(view->targets);
    free(view->groups);
    free(view->heads);
    free(view);
}

bool view_start_awaits_node(const struct scheduler_view *view, const struct plan_start *start) {
    for (size_t rank = 0; rank < start->placement_count; rank++)
        if (view->snapshot.nodes[start->placements[rank].node].is_awaited)
            return true;
    return false;
}

/* A start or a stop that one plan after another holds is one that no leader makes. */
static void note_lag(struct model *model, struct scheduler_view *view) {
    int64_t first = 0;
    bool is_still_due = false;
    for (size_t i = view->plan->victim_count; i-- > 0;) {
        first = view->snapshot.holders[view->plan->victims[i].holder].job;
        is_still_due |= first == model->due_job;
    }
    for (size_t i = view->plan->start_count; i-- > 0;) {
        const struct plan_start *start = &view->plan->starts[i];
        if (view_start_awaits_node(view, start))
            continue;
        first = view->snapshot.groups[start->group].heads[start->head].job;
        is_still_due |= first == model->due_job;
    }
    if (!is_still_due) {
        model->due_job = first;
        model->due_since = clock_monotonic();
    }
    view->up_to_date_at = model->due_since;
}

const struct scheduler_view *view_post(struct model *model, struct plan_memory *memory) {
    struct view *view = xcalloc(1, sizeof *view);
    view->posted.snapshot = (struct snapshot){
        .now = service_now(model->service),
        .queues = model->queues->items,
        .queue_count = model->queues->count,
    };
    add_nodes(view, model);
    note_offline_nodes(model, &view->posted);
    add_holders(view, model);
    add_groups(view, model);

    /* Under the lock, since planning changes the memory that the old plan explains from. */
    struct service *service = model->service;
    view->posted.mutex = &service->view_mutex;
    struct scheduler_view *old = view_lock(service);
    view->posted.plan = plan(&view->posted.snapshot, memory);
    note_lag(model, &view->posted);
    service->view = &view->posted;
    pthread_mutex_unlock(&service->view_mutex);
    free_view(old);
    model_free_retired(model);
    return &view->posted;
}

void view_withdraw(struct service *service) {
    free_view(TAKE(service->view));
}
