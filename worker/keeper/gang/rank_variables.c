#include "keeper/gang/rank_variables.h"

#include <string.h>

#include "base/units.h"

static json_t *number(int value) {
    return json_sprintf("%d", value);
}

/* torchrun reads PET_*, and ignores the MASTER_* that torch.distributed itself reads. */
static json_t *for_frameworks(const struct keeper *keeper, const struct rank_layout *layout) {
    int64_t gpus = keeper->spec->resources.gpus;
    json_t *variables = json_pack("{s:o, s:o, s:o}", "PET_NNODES", number(layout->count),
                                  "PET_NODE_RANK", number(layout->rank), "PET_NPROC_PER_NODE",
                                  number((int)max_i64(gpus / WHOLE, 1)));
    json_t *master = json_stringn(layout->hosts, strcspn(layout->hosts, ","));
    json_object_set(variables, "MASTER_ADDR", master);
    json_object_set_new(variables, "PET_MASTER_ADDR", master);
    if (layout->master_port) {
        json_object_set_new(variables, "MASTER_PORT", number(layout->master_port));
        json_object_set_new(variables, "PET_MASTER_PORT", number(layout->master_port));
    }
    /* Some libraries take these alone as a sign to train across processes. */
    if (layout->count > 1) {
        json_object_set_new(variables, "RANK", number(layout->rank));
        json_object_set_new(variables, "WORLD_SIZE", number(layout->count));
    }
    if (layout->interface) {
        json_object_set_new(variables, "GLOO_SOCKET_IFNAME", json_text(layout->interface));
        json_object_set_new(variables, "NCCL_SOCKET_IFNAME", json_text(layout->interface));
    }
    return variables;
}

static void add_to(json_t *variables, json_t *defaults, const struct rank_layout *layout) {
    json_object_update_missing(variables, defaults);
    json_object_set_new(variables, "JOBSUBMIT_RANK", number(layout->rank));
    json_object_set_new(variables, "JOBSUBMIT_NUM_NODES", number(layout->count));
    json_object_set_new(variables, "JOBSUBMIT_HOSTS", json_text(layout->hosts));
}

void rank_variables_add(const struct keeper *keeper, const struct rank_layout *layout) {
    OWNED(drop_json) json_t *defaults = for_frameworks(keeper, layout);
    add_to(keeper->launch_plan->variables, defaults, layout);
    if (keeper->launch_plan->setup)
        add_to(keeper->launch_plan->setup->variables, defaults, layout);
}
