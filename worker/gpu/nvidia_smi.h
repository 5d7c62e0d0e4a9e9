/* What `nvidia-smi` prints, for nodes where NVML cannot be loaded. */
#pragma once

#include "job/inventory.h"
#include "worker/gpu/address.h"
#include "worker/gpu/fault.h"

/* Adds the GPUs as nvml_list does. ERROR_NOT_FOUND if there is no such program. */
bool nvidia_smi_list(struct inventory *out, struct error *err);
/* Sets faults[slot] for each GPU that it no longer lists. */
void nvidia_smi_probe(const struct inventory *inventory, struct gpu_fault *faults);
/* Sets addresses[slot] for each GPU that it describes. */
void nvidia_smi_addresses(const struct inventory *inventory, struct gpu_address *addresses);
/* Sets used[slot], which is -1 at first, for each GPU whose bytes in use are known. */
void nvidia_smi_used_memory(const struct inventory *inventory, int64_t *used);
/* Sets percents[slot] for each GPU whose utilisation is known. */
void nvidia_smi_utilisation(const struct inventory *inventory, int64_t *percents);
