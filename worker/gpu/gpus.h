/* The GPUs that this worker offers. */
#pragma once

#include "job/inventory.h"
#include "worker/gpu/fault.h"

/* How they were found; with neither NVML nor nvidia-smi, they were only declared. */
struct gpu_source {
    struct nvml *nvml;
    bool nvidia_smi;
    bool rocm;     /* They are AMD's, and numbered as in the worker's ROCR_VISIBLE_DEVICES. */
    size_t found;  /* Before any mask. */
    char *origin;  /* For the log. */
    char *missing; /* Why the node has fewer than it should, or NULL. */
    struct gpu_survey *survey; /* NULL if the node offers no GPU. */
};

/* Fills in the inventory's GPUs, within the worker's own masks. `wanted` is --gpus or negative. */
bool gpus_discover(int64_t wanted, struct inventory *inventory, struct gpu_source *source,
                   struct error *err);
/* Whether discovery would now succeed, and find more. */
bool gpus_have_appeared(int64_t wanted, const struct gpu_source *before);
bool gpus_can_be_probed(const struct gpu_source *source);
/* Sets faults[slot] for each GPU that fails. */
void gpus_probe(const struct gpu_source *source, const struct inventory *inventory,
                struct gpu_fault *faults);
/* Of one that need not be in the inventory. */
struct gpu_fault gpus_probe_id(const struct gpu_source *source, const char *id);
/* What a set of slots stands for, whatever the order of the list; and back. */
struct strings gpus_ids_of(const struct inventory *inventory, uint64_t slots);
uint64_t gpus_slots_of(const struct inventory *inventory, const struct strings *ids);
/* Sets the variables that show a job these GPUs alone. */
void gpus_set_variables(const struct gpu_source *source, const struct inventory *inventory,
                        uint64_t slots, json_t *variables);
/* The same for GPUs by the numbers or UUIDs that the job's driver knows them by. */
void gpus_set_masks(const struct gpu_source *source, const struct strings *names,
                    json_t *variables);
/* Keeps those that the mask names. CUDA would silently hide some GPUs for a mask that we refuse. */
bool gpus_apply_mask(const char *mask, struct inventory *inventory, struct error *err);
/* CUDA_VISIBLE_DEVICES for a set of slots. */
char *gpus_mask_of(const struct inventory *inventory, uint64_t slots);
/* Sets percents[slot] for every GPU: -1 where it is unknown. */
void gpus_read_utilisation(const struct gpu_source *source, const struct inventory *inventory,
                           int64_t *percents);
/* Likewise, in bytes. */
void gpus_read_used_memory(const struct gpu_source *source, const struct inventory *inventory,
                           int64_t *used);
