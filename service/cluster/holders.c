#include "service/cluster/holders.h"

#include "base/text.h"
#include "service/service.h"

/* Each holder's JSON, and beside it its job. */
struct listed {
    json_t **holders;
    int64_t *jobs;
    size_t count;
};

static void listed_clear(struct listed *listed) {
    free(listed->holders);
    free(listed->jobs);
}

static json_t *list_slots(uint64_t gpus) {
    json_t *slots = json_array();
    for (int slot = 0; slot < MAX_NODE_GPUS; slot++)
        if (gpus >> slot & 1)
            json_array_append_new(slots, json_integer(slot));
    return slots;
}

static json_t *render_holder(const struct snapshot_holder *holder, uint64_t gpus) {
    const struct demand *demand = &holder->shape->demand;
    return json_pack("{ss so ss so so sI so}", "id", holder->id, "name", json_text(holder->name),
                     "owner", holder->shape->owner, "cpus", json_thousandths(demand->cpus), "gpus",
                     json_thousandths(demand->gpus), "memory", (json_int_t)demand->memory,
                     "gpu_slots", list_slots(gpus));
}

/* `lists` has the nodes' lists of holders by their names. */
static void fill_lists(struct service *service, const json_t *lists, struct listed *out) {
    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    const struct snapshot *snapshot = &view->snapshot;
    for (size_t i = 0; i < snapshot->holder_count; i++) {
        const struct snapshot_holder *holder = &snapshot->holders[i];
        for (size_t rank = 0; rank < holder->placement_count; rank++) {
            const struct placement *place = &holder->placements[rank];
            json_t *list = json_object_get(lists, snapshot->nodes[place->node].name);
            if (!list)
                continue;
            size_t count = out->count;
            json_array_append_new(list, *APPEND(out->holders, count) =
                                            render_holder(holder, place->gpus));
            *APPEND(out->jobs, out->count) = holder->job;
        }
    }
}

bool holders_add(struct service *service, const struct caller *caller, json_t *nodes,
                 struct error *err) {
    OWNED(drop_json) json_t *lists = json_object();
    size_t index;
    json_t *node;
    json_array_foreach (nodes, index, node) {
        json_object_set_new(node, "holders", json_array());
        json_object_set(lists, json_get_text(node, "name"), json_object_get(node, "holders"));
    }
    OWNED(listed_clear) struct listed listed = {0};
    fill_lists(service, lists, &listed);
    struct viewer viewer = caller_viewer(caller);
    if (!viewer.owner || listed.count == 0)
        return true;
    OWNED(records_clear) struct key_list visible = {0};
    if (!store_visible_jobs(service->requests, viewer, listed.jobs, listed.count, &visible, err))
        return false;
    for (size_t i = 0; i < listed.count; i++)
        if (!key_list_has(&visible, listed.jobs[i]))
            json_object_update_new(listed.holders[i],
                                   json_pack("{sn sn sn}", "id", "name", "owner"));
    return true;
}
