#include "worker/gpu/gpus.h"

#include "base/log.h"
#include "base/text.h"
#include "worker/gpu/nvidia_smi.h"
#include "worker/gpu/nvml.h"

static void keep_only(struct inventory *inventory, const bool *kept) {
    size_t count = 0;
    for (size_t i = 0; i < inventory->gpu_count; i++) {
        struct gpu gpu = inventory->gpus[i];
        if (kept[i]) {
            inventory->gpus[count++] = gpu;
        } else {
            free(gpu.uuid);
            free(gpu.model);
        }
    }
    inventory->gpu_count = count;
}

static void keep_first(struct inventory *inventory, size_t count) {
    OWNED(drop_memory) bool *kept = xcalloc(inventory->gpu_count, sizeof *kept);
    for (size_t i = 0; i < inventory->gpu_count; i++)
        kept[i] = i < count;
    keep_only(inventory, kept);
}

/* An entry is an index, which covers all slices of a split GPU, or the start of one UUID. */
static bool choose(const char *entry, const struct inventory *inventory, bool *chosen,
                   struct error *err) {
    int64_t index;
    bool by_index = text_to_integer(entry, &index);
    size_t matches = 0;
    for (size_t i = 0; i < inventory->gpu_count; i++) {
        const struct gpu *gpu = &inventory->gpus[i];
        if (by_index ? gpu->index != index
                     : !*entry || !gpu->uuid || !text_starts_with(gpu->uuid, entry))
            continue;
        if (chosen[i])
            return fail(err, ERROR_INVALID, "it names GPU %s twice.", entry);
        chosen[i] = true;
        matches++;
    }
    if (matches == 0)
        return fail(err, ERROR_INVALID, "\"%s\" is none of this node's GPUs, which are 0 to %d.",
                    entry, inventory->gpus[inventory->gpu_count - 1].index);
    if (matches > 1 && !by_index)
        return fail(err, ERROR_INVALID, "several GPUs' UUIDs begin with %s.", entry);
    return true;
}

static bool means_none(const char *mask) {
    return !*mask || text_equal(mask, "-1") || text_equal(mask, "NoDevFiles");
}

bool gpus_apply_mask(const char *mask, struct inventory *inventory, struct error *err) {
    if (!mask || inventory->gpu_count == 0)
        return true;
    OWNED(drop_memory) bool *chosen = xcalloc(inventory->gpu_count, sizeof *chosen);
    OWNED(strings_clear) struct strings entries = {0};
    if (!means_none(mask))
        strings_split(&entries, mask, ',');
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = text_trim(entries.items[i]);
        bool after_last_comma = !*entry && i + 1 == entries.count;
        if (!after_last_comma && !choose(entry, inventory, chosen, err))
            return fail_prefix(err, "Correct or unset CUDA_VISIBLE_DEVICES=%s: ", mask);
    }
    keep_only(inventory, chosen);
    return true;
}

static const char *find_gpus(struct inventory *inventory, struct gpu_source *source) {
    struct error err;
    source->nvml = nvml_open(&err);
    if (source->nvml) {
        nvml_list(source->nvml, inventory);
        return "NVML";
    }
    if (err.kind != ERROR_NOT_FOUND)
        log_warning("%s", err.message);
    source->nvidia_smi = nvidia_smi_list(inventory, &err);
    if (!source->nvidia_smi && err.kind != ERROR_NOT_FOUND)
        log_warning("%s", err.message);
    return source->nvidia_smi ? "nvidia-smi" : "a search for NVML and nvidia-smi";
}

bool gpus_discover(int64_t wanted, const char *mask, struct inventory *inventory,
                   struct gpu_source *source, struct error *err) {
    const char *origin = wanted == 0 ? "--gpus" : find_gpus(inventory, source);
    bool declared = inventory->gpu_count == 0 && wanted > 0;
    for (int i = 0; declared && i < wanted; i++)
        APPEND(inventory->gpus, inventory->gpu_count)->index = i;
    if (!gpus_apply_mask(mask, inventory, err))
        return false;
    if (!declared && wanted > (int64_t)inventory->gpu_count)
        return fail(err, ERROR_INVALID, "--gpus is %d, but %s shows only %zu%s.", (int)wanted,
                    origin, inventory->gpu_count, mask ? " within CUDA_VISIBLE_DEVICES" : "");
    if (wanted < 0 && inventory->gpu_count > MAX_NODE_GPUS)
        log_warning("A worker offers at most %d GPUs; start another for the rest.", MAX_NODE_GPUS);
    keep_first(inventory, wanted < 0 ? MAX_NODE_GPUS : (size_t)wanted);
    log_info("GPUs: %zu, by %s%s%s.", inventory->gpu_count, declared ? "--gpus" : origin,
             mask ? " and CUDA_VISIBLE_DEVICES=" : "", mask ? mask : "");
    return true;
}

char *gpus_mask_of(const struct inventory *inventory, uint64_t slots) {
    OWNED(strings_clear) struct strings names = {0};
    for (size_t slot = 0; slot < inventory->gpu_count; slot++) {
        const struct gpu *gpu = &inventory->gpus[slot];
        if (!(slots >> slot & 1))
            continue;
        /* Several libraries take every entry for a number, so only slices go by UUID. */
        if (gpu->mig && gpu->uuid)
            strings_add(&names, gpu->uuid);
        else
            strings_addf(&names, "%d", gpu->index);
    }
    return strings_join(&names, ",");
}

void gpus_read_utilisation(const struct gpu_source *source, const struct inventory *inventory,
                           int64_t *percents) {
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        percents[slot] =
            source->nvml ? nvml_utilisation(source->nvml, inventory->gpus[slot].uuid) : -1;
    if (source->nvidia_smi)
        nvidia_smi_utilisation(inventory, percents);
}
