#include "service/cluster/holders.h"

#include "base/text.h"
#include "service/service.h"

static bool may_read(const struct caller *caller, const struct snapshot_holder *holder) {
    const struct shape *shape = holder->shape;
    if (!caller->job)
        return !caller_scope(caller) || text_equal(caller_scope(caller), shape->owner);
    bool in_family = holder->job == caller->job;
    for (size_t i = 0; i < shape->ancestor_count; i++)
        in_family |= shape->ancestors[i] == caller->job;
    return in_family;
}

static json_t *list_slots(uint64_t gpus) {
    json_t *slots = json_array();
    for (int slot = 0; slot < MAX_NODE_GPUS; slot++)
        if (gpus >> slot & 1)
            json_array_append_new(slots, json_integer(slot));
    return slots;
}

static json_t *render_holder(const struct caller *caller, const struct snapshot_holder *holder,
                             uint64_t gpus) {
    const struct demand *demand = &holder->shape->demand;
    bool known = may_read(caller, holder);
    return json_pack("{ss? so ss? so so sI so}", "id", known ? holder->id : NULL, "name",
                     json_text(known ? holder->name : NULL), "owner",
                     known ? holder->shape->owner : NULL, "cpus", json_thousandths(demand->cpus),
                     "gpus", json_thousandths(demand->gpus), "memory", (json_int_t)demand->memory,
                     "gpu_slots", list_slots(gpus));
}

void holders_add(struct service *service, const struct caller *caller, json_t *nodes) {
    OWNED(drop_json) json_t *lists = json_object();
    size_t index;
    json_t *node;
    json_array_foreach (nodes, index, node) {
        json_object_set_new(node, "holders", json_array());
        json_object_set(lists, json_get_text(node, "name"), json_object_get(node, "holders"));
    }

    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    const struct snapshot *snapshot = &view->snapshot;
    for (size_t i = 0; i < snapshot->holder_count; i++) {
        const struct snapshot_holder *holder = &snapshot->holders[i];
        for (size_t rank = 0; rank < holder->placement_count; rank++) {
            const struct placement *place = &holder->placements[rank];
            json_t *list = json_object_get(lists, snapshot->nodes[place->node].name);
            if (list)
                json_array_append_new(list, render_holder(caller, holder, place->gpus));
        }
    }
}
