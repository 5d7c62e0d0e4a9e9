/* NVIDIA's management library, loaded at run time so that one build serves every node. */
#pragma once

#include "job/inventory.h"
#include "worker/gpu/address.h"
#include "worker/gpu/fault.h"

/* NULL if the library is missing (ERROR_NOT_FOUND) or does not work. */
struct nvml *nvml_open(struct error *err);
void nvml_close(struct nvml *nvml);
/* Adds the GPUs that we may use, in PCI order; one that is split gives its MIG slices instead.
 * Fails, having added the rest, if one cannot be opened. */
bool nvml_list(const struct nvml *nvml, struct inventory *out, struct error *err);
struct gpu_fault nvml_probe(const struct nvml *nvml, const char *uuid);
struct gpu_address nvml_address(const struct nvml *nvml, const char *uuid);
/* The folder that the library was loaded from, or NULL. */
char *nvml_folder(const struct nvml *nvml);
/* Bytes, or -1 if unknown. */
int64_t nvml_used_memory(const struct nvml *nvml, const char *uuid);
/* Percent, or -1 if unknown. */
int nvml_utilisation(const struct nvml *nvml, const char *uuid);
