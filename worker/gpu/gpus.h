/* The GPUs that this worker offers. */
#pragma once

#include "job/inventory.h"

/* Where their utilisation can be read; with neither, they were only declared. */
struct gpu_source {
    struct nvml *nvml;
    bool nvidia_smi;
};

/* Fills in the inventory's GPUs. `wanted` is --gpus or negative, and `mask` the worker's own
 * CUDA_VISIBLE_DEVICES or NULL. */
bool gpus_discover(int64_t wanted, const char *mask, struct inventory *inventory,
                   struct gpu_source *source, struct error *err);
/* Keeps those that the mask names. CUDA would silently hide some GPUs for a mask that we refuse. */
bool gpus_apply_mask(const char *mask, struct inventory *inventory, struct error *err);
/* CUDA_VISIBLE_DEVICES for a set of slots. */
char *gpus_mask_of(const struct inventory *inventory, uint64_t slots);
/* Sets percents[slot] for every GPU: -1 where it is unknown. */
void gpus_read_utilisation(const struct gpu_source *source, const struct inventory *inventory,
                           int64_t *percents);
