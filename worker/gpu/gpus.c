#include "worker/gpu/gpus.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "worker/gpu/nvidia_smi.h"
#include "worker/gpu/nvml.h"
#include "worker/gpu/survey.h"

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

static void note_missing(struct gpu_source *source, const struct error *err) {
    if (err->kind != ERROR_NOT_FOUND && !source->missing)
        source->missing = xstrdup(err->message);
}

static const char *find_gpus(struct inventory *inventory, struct gpu_source *source) {
    struct error of_nvml, of_program;
    source->nvml = nvml_open(&of_nvml);
    if (source->nvml) {
        if (!nvml_list(source->nvml, inventory, &of_nvml))
            note_missing(source, &of_nvml);
        return "NVML";
    }
    source->nvidia_smi = nvidia_smi_list(inventory, &of_program);
    if (source->nvidia_smi)
        return "nvidia-smi";
    note_missing(source, &of_nvml);
    note_missing(source, &of_program);
    return "a search for NVML and nvidia-smi";
}

/* ROCm counts within this mask, so jobs get its entries and not 0 to N. */
static bool declare_rocm(const char *name, int64_t wanted, struct inventory *inventory,
                         struct error *err) {
    OWNED(strings_clear) struct strings entries = {0};
    strings_split(&entries, getenv(name), ',');
    for (size_t i = 0; i < entries.count && inventory->gpu_count < (size_t)wanted; i++) {
        const char *entry = text_trim(entries.items[i]);
        int64_t index = (int64_t)i;
        bool is_uuid = text_starts_with(entry, "GPU-");
        if (!is_uuid && (!text_to_integer(entry, &index) || index < 0 || index > UINT16_MAX))
            break;
        *APPEND(inventory->gpus, inventory->gpu_count) =
            (struct gpu){.index = (int)index, .uuid = is_uuid ? xstrdup(entry) : NULL};
    }
    return inventory->gpu_count == (size_t)wanted ||
           fail(err, ERROR_INVALID, "--gpus is %d, but %s=%s names only %zu.", (int)wanted, name,
                getenv(name), inventory->gpu_count);
}

/* For GPUs that no driver of NVIDIA's knows. */
static bool declare(int64_t wanted, struct inventory *inventory, struct gpu_source *source,
                    struct error *err) {
    const char *rocm_mask = getenv("ROCR_VISIBLE_DEVICES")  ? "ROCR_VISIBLE_DEVICES"
                            : getenv("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES"
                                                            : NULL;
    source->rocm = rocm_mask != NULL;
    source->origin = xasprintf("--gpus%s%s", rocm_mask ? " and " : "", rocm_mask ? rocm_mask : "");
    if (rocm_mask)
        return declare_rocm(rocm_mask, wanted, inventory, err);
    for (int i = 0; i < wanted; i++)
        APPEND(inventory->gpus, inventory->gpu_count)->index = i;
    return gpus_apply_mask(getenv("CUDA_VISIBLE_DEVICES"), inventory, err);
}

static bool discover(int64_t wanted, struct inventory *inventory, struct gpu_source *source,
                     struct error *err) {
    const char *mask = getenv("CUDA_VISIBLE_DEVICES");
    const char *origin = wanted == 0 ? "--gpus" : find_gpus(inventory, source);
    source->found = inventory->gpu_count;
    if (source->found == 0 && wanted > 0 && !source->missing)
        return declare(wanted, inventory, source, err);
    source->origin =
        xasprintf("%s%s%s", origin, mask ? " and CUDA_VISIBLE_DEVICES=" : "", mask ? mask : "");
    /* With a GPU missing, an index may stand for one that is another worker's. */
    if (source->missing && mask && !strstr(mask, "GPU-") && !strstr(mask, "MIG-"))
        keep_first(inventory, 0);
    if (!gpus_apply_mask(mask, inventory, err))
        return false;
    if (!source->missing && wanted > (int64_t)inventory->gpu_count)
        return fail(err, ERROR_INVALID, "--gpus is %d, but %s shows only %zu%s.", (int)wanted,
                    origin, inventory->gpu_count, mask ? " within CUDA_VISIBLE_DEVICES" : "");
    if (wanted < 0 && inventory->gpu_count > MAX_NODE_GPUS)
        log_warning("A worker offers at most %d GPUs; start another for the rest.", MAX_NODE_GPUS);
    keep_first(inventory, wanted < 0 ? MAX_NODE_GPUS : (size_t)wanted);
    return true;
}

bool gpus_discover(int64_t wanted, struct inventory *inventory, struct gpu_source *source,
                   struct error *err) {
    if (!discover(wanted, inventory, source, err))
        return false;
    if (inventory->gpu_count > 0)
        source->survey = gpu_survey_take("", source, inventory);
    return true;
}

bool gpus_have_appeared(int64_t wanted, const struct gpu_source *before) {
    OWNED(inventory_clear) struct inventory inventory = {0};
    struct gpu_source source = {0};
    struct error ignored;
    bool has_more = discover(wanted, &inventory, &source, &ignored) && source.found > before->found;
    nvml_close(source.nvml);
    free(source.origin);
    free(source.missing);
    return has_more;
}

bool gpus_can_be_probed(const struct gpu_source *source) {
    return source->found > 0;
}

void gpus_probe(const struct gpu_source *source, const struct inventory *inventory,
                struct gpu_fault *faults) {
    for (size_t slot = 0; source->nvml && slot < inventory->gpu_count; slot++)
        faults[slot] = nvml_probe(source->nvml, inventory->gpus[slot].uuid);
    if (source->nvidia_smi && gpus_can_be_probed(source))
        nvidia_smi_probe(inventory, faults);
}

struct gpu_fault gpus_probe_id(const struct gpu_source *source, const char *id) {
    bool is_uuid = text_starts_with(id, "GPU-") || text_starts_with(id, "MIG-");
    return source->nvml && is_uuid ? nvml_probe(source->nvml, id) : (struct gpu_fault){0};
}

/* As gpu_ids() in store/routines/joining.sql. */
static char *id_of(const struct gpu *gpu) {
    return gpu->uuid ? xstrdup(gpu->uuid) : xasprintf("%d", gpu->index);
}

struct strings gpus_ids_of(const struct inventory *inventory, uint64_t slots) {
    struct strings ids = {0};
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        if (slots >> slot & 1)
            strings_add_owned(&ids, id_of(&inventory->gpus[slot]));
    return ids;
}

uint64_t gpus_slots_of(const struct inventory *inventory, const struct strings *ids) {
    uint64_t slots = 0;
    for (size_t slot = 0; slot < inventory->gpu_count; slot++) {
        OWNED(drop_memory) char *id = id_of(&inventory->gpus[slot]);
        slots |= (uint64_t)strings_contain(ids, id) << slot;
    }
    return slots;
}

void gpus_set_masks(const struct gpu_source *source, const struct strings *names,
                    json_t *variables) {
    OWNED(drop_memory) char *outer = strings_join(names, ",");
    if (!source->rocm) {
        json_object_set_new(variables, "CUDA_VISIBLE_DEVICES", json_text(outer));
        return;
    }
    /* HIP reads the other two, and counts within what the first leaves. */
    OWNED(strings_clear) struct strings places = {0};
    for (size_t i = 0; i < names->count; i++)
        strings_addf(&places, "%zu", i);
    OWNED(drop_memory) char *inner = strings_join(&places, ",");
    json_object_update_new(variables,
                           json_pack("{so ss ss}", "ROCR_VISIBLE_DEVICES", json_text(outer),
                                     "HIP_VISIBLE_DEVICES", inner, "CUDA_VISIBLE_DEVICES", inner));
}

static struct strings cuda_names_of(const struct inventory *inventory, uint64_t slots) {
    struct strings names = {0};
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
    return names;
}

char *gpus_mask_of(const struct inventory *inventory, uint64_t slots) {
    OWNED(strings_clear) struct strings names = cuda_names_of(inventory, slots);
    return strings_join(&names, ",");
}

void gpus_set_variables(const struct gpu_source *source, const struct inventory *inventory,
                        uint64_t slots, json_t *variables) {
    OWNED(strings_clear)
    struct strings names =
        source->rocm ? gpus_ids_of(inventory, slots) : cuda_names_of(inventory, slots);
    gpus_set_masks(source, &names, variables);
}

void gpus_read_used_memory(const struct gpu_source *source, const struct inventory *inventory,
                           int64_t *used) {
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        used[slot] = source->nvml ? nvml_used_memory(source->nvml, inventory->gpus[slot].uuid) : -1;
    if (source->nvidia_smi)
        nvidia_smi_used_memory(inventory, used);
}

void gpus_read_utilisation(const struct gpu_source *source, const struct inventory *inventory,
                           int64_t *percents) {
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        percents[slot] =
            source->nvml ? nvml_utilisation(source->nvml, inventory->gpus[slot].uuid) : -1;
    if (source->nvidia_smi)
        nvidia_smi_utilisation(inventory, percents);
}
