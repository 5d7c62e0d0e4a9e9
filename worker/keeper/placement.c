#include "keeper/placement.h"

#include <string.h>

#include "base/units.h"

static json_t *number(int value) {
    return json_sprintf("%d", value);
}

/* torchrun reads PET_*, and ignores the MASTER_* that torch.distributed itself reads. */
static json_t *for_frameworks(const struct keeper *keeper, const struct placement *placement) {
    int64_t gpus = keeper->spec->resources.gpus;
    json_t *variables = json_pack("{s:o, s:o, s:o}", "PET_NNODES", number(placement->count),
                                  "PET_NODE_RANK", number(placement->rank), "PET_NPROC_PER_NODE",
                                  number((int)max_i64(gpus / WHOLE, 1)));
    json_t *master = json_stringn(placement->hosts, strcspn(placement->hosts, ","));
    json_object_set(variables, "MASTER_ADDR", master);
    json_object_set_new(variables, "PET_MASTER_ADDR", master);
    if (placement->master_port) {
        json_object_set_new(variables, "MASTER_PORT", number(placement->master_port));
        json_object_set_new(variables, "PET_MASTER_PORT", number(placement->master_port));
    }
    /* Some libraries take these alone as a sign to train across processes. */
    if (placement->count > 1) {
        json_object_set_new(variables, "RANK", number(placement->rank));
        json_object_set_new(variables, "WORLD_SIZE", number(placement->count));
    }
    if (placement->interface) {
        json_object_set_new(variables, "GLOO_SOCKET_IFNAME", json_text(placement->interface));
        json_object_set_new(variables, "NCCL_SOCKET_IFNAME", json_text(placement->interface));
    }
    return variables;
}

static void add_to(json_t *variables, json_t *defaults, const struct placement *placement) {
    json_object_update_missing(variables, defaults);
    json_object_set_new(variables, "JOBSUBMIT_RANK", number(placement->rank));
    json_object_set_new(variables, "JOBSUBMIT_NUM_NODES", number(placement->count));
    json_object_set_new(variables, "JOBSUBMIT_HOSTS", json_text(placement->hosts));
}

void placement_publish(const struct keeper *keeper, const struct placement *placement) {
    OWNED(drop_json) json_t *defaults = for_frameworks(keeper, placement);
    add_to(keeper->launch_plan->variables, defaults, placement);
    if (keeper->launch_plan->setup)
        add_to(keeper->launch_plan->setup->variables, defaults, placement);
}
