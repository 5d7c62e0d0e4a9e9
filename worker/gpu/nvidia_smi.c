#include "worker/gpu/nvidia_smi.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"

/* Without persistence mode it wakes every GPU first. */
#define TIMEOUT (30 * SECOND)

static bool ask(char *const *argv, struct strings *lines, struct error *err) {
    OWNED(buffer_clear) struct buffer output = {0};
    int status;
    if (!process_capture(&(struct command){.argv = argv, .timeout = TIMEOUT}, true, &output,
                         &status, err))
        return false;
    strings_split(lines, buffer_text(&output), '\n');
    return status == 0 || fail(err, ERROR_UNAVAILABLE, "nvidia-smi fails: %s", lines->items[0]);
}

/* Leaves values[slot] alone where the answer is no number, such as "[N/A]". */
static void query(const char *field, const struct inventory *inventory, int64_t *values) {
    OWNED(drop_memory) char *flag = xasprintf("--query-gpu=uuid,%s", field);
    OWNED(strings_clear) struct strings lines = {0};
    struct error ignored;
    ask((char *[]){"nvidia-smi", flag, "--format=csv,noheader,nounits", NULL}, &lines, &ignored);
    for (size_t i = 0; i < lines.count; i++) {
        char *comma = strchr(lines.items[i], ',');
        int64_t value;
        if (!comma || !text_to_integer(text_trim(comma + 1), &value))
            continue;
        *comma = '\0';
        for (size_t slot = 0; slot < inventory->gpu_count; slot++)
            if (text_equal(inventory->gpus[slot].uuid, lines.items[i]))
                values[slot] = value;
    }
}

/* Cuts "(UUID: GPU-...)" off the line. */
static char *take_uuid(char *line) {
    char *found = strstr(line, "(UUID: ");
    if (!found)
        return NULL;
    *found = '\0';
    found += strlen("(UUID: ");
    return xstrndup(found, strcspn(found, ")"));
}

/* "GPU 0: NVIDIA A100 (UUID: GPU-...)" */
static struct gpu read_gpu(char *line) {
    struct gpu gpu = {.index = (int)strtol(line + strlen("GPU "), NULL, 10),
                      .uuid = take_uuid(line)};
    char *colon = strchr(line, ':');
    gpu.model = xstrdup(colon ? text_trim(colon + 1) : "GPU");
    return gpu;
}

/* "MIG 1g.10gb     Device  0: (UUID: MIG-...)" */
static struct gpu read_slice(char *line, const struct gpu *parent) {
    struct gpu slice = {.index = parent->index, .uuid = take_uuid(line), .mig = true};
    char *profile = line + strlen("MIG ");
    profile[strcspn(profile, " ")] = '\0';
    const char *size = strstr(profile, "g.");
    slice.model = xasprintf("%s MIG %s", parent->model, profile);
    slice.memory = size ? min_i64(strtoll(size + 2, NULL, 10), MIB) * GIB : 0;
    return slice;
}

static size_t add_gpu(struct strings *lines, size_t at, struct inventory *out) {
    struct gpu gpu = read_gpu(lines->items[at]);
    size_t last = at;
    while (last + 1 < lines->count && text_starts_with(text_trim(lines->items[last + 1]), "MIG "))
        *APPEND(out->gpus, out->gpu_count) = read_slice(text_trim(lines->items[++last]), &gpu);
    if (last == at) {
        *APPEND(out->gpus, out->gpu_count) = gpu;
    } else {
        free(gpu.uuid);
        free(gpu.model);
    }
    return last;
}

bool nvidia_smi_list(struct inventory *out, struct error *err) {
    OWNED(strings_clear) struct strings lines = {0};
    if (!ask((char *[]){"nvidia-smi", "-L", NULL}, &lines, err))
        return false;
    for (size_t i = 0; i < lines.count; i++)
        if (text_starts_with(lines.items[i], "GPU "))
            i = add_gpu(&lines, i, out);

    OWNED(drop_memory) int64_t *mebibytes = xcalloc(out->gpu_count, sizeof *mebibytes);
    query("memory.total", out, mebibytes);
    for (size_t slot = 0; slot < out->gpu_count; slot++)
        if (mebibytes[slot] > 0 && mebibytes[slot] < GIB)
            out->gpus[slot].memory = mebibytes[slot] * MIB;
    return true;
}

/* It lists the others, and exits with an error, when one is lost. */
void nvidia_smi_probe(const struct inventory *inventory, struct gpu_fault *faults) {
    OWNED(strings_clear) struct strings lines = {0}, listed = {0};
    struct error ignored;
    ask((char *[]){"nvidia-smi", "-L", NULL}, &lines, &ignored);
    for (size_t i = 0; i < lines.count; i++) {
        char *uuid = take_uuid(lines.items[i]);
        if (uuid)
            strings_add_owned(&listed, uuid);
    }
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        if (inventory->gpus[slot].uuid && !strings_contain(&listed, inventory->gpus[slot].uuid))
            faults[slot].cause = lines.count ? "nvidia-smi no longer lists it"
                                             : "nvidia-smi cannot be run, or does not answer";
}

/* The value of a line of `nvidia-smi -q` such as "    Minor Number     : 3", if it has that key. */
static const char *value_of(const char *line, const char *key) {
    line += strspn(line, " ");
    if (!text_starts_with(line, key))
        return NULL;
    line += strlen(key);
    line += strspn(line, " ");
    return text_starts_with(line, ": ") ? line + 2 : NULL;
}

static void read_number(const char *line, const char *key, int *out) {
    const char *value = value_of(line, key);
    int64_t number;
    if (value && text_to_integer(value, &number) && number >= 0 && number <= INT_MAX)
        *out = (int)number;
}

/* `report` has a section for each GPU, with its UUID somewhere in the middle. Slices have no UUID
 * there: `slice` is the number that `nvidia-smi -L` gives one, or -1. */
static struct gpu_address find_address(const struct strings *report, const char *uuid, int slice) {
    struct gpu_address address = UNKNOWN_GPU_ADDRESS;
    bool is_found = false;
    int index = -1;
    for (size_t i = 0; i < report->count; i++) {
        const char *line = report->items[i];
        if (text_starts_with(line, "GPU ")) {
            if (is_found)
                break;
            address = UNKNOWN_GPU_ADDRESS;
            index = -1;
        }
        is_found |= text_equal(value_of(line, "GPU UUID"), uuid);
        read_number(line, "Minor Number", &address.minor);
        read_number(line, "Index", &index);
        if (index == slice && address.compute_instance < 0) {
            read_number(line, "GPU Instance ID", &address.gpu_instance);
            read_number(line, "Compute Instance ID", &address.compute_instance);
        }
    }
    return is_found ? address : UNKNOWN_GPU_ADDRESS;
}

void nvidia_smi_addresses(const struct inventory *inventory, struct gpu_address *addresses) {
    OWNED(strings_clear) struct strings list = {0}, report = {0};
    struct error ignored;
    ask((char *[]){"nvidia-smi", "-L", NULL}, &list, &ignored);
    ask((char *[]){"nvidia-smi", "-q", NULL}, &report, &ignored);
    OWNED(drop_memory) char *parent = NULL;
    int slice = -1;
    for (size_t i = 0; i < list.count; i++) {
        OWNED(drop_memory) char *uuid = take_uuid(list.items[i]);
        if (text_starts_with(list.items[i], "GPU ")) {
            free(parent);
            parent = xstrdup(uuid);
            slice = -1;
        } else {
            const char *number = strstr(list.items[i], " Device ");
            slice = number ? (int)strtol(number + strlen(" Device "), NULL, 10) : -1;
        }
        for (size_t slot = 0; uuid && parent && slot < inventory->gpu_count; slot++)
            if (text_equal(inventory->gpus[slot].uuid, uuid))
                addresses[slot] = find_address(&report, parent, slice);
    }
}

void nvidia_smi_used_memory(const struct inventory *inventory, int64_t *used) {
    query("memory.used", inventory, used);
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        used[slot] *= used[slot] > 0 ? MIB : 1;
}

void nvidia_smi_utilisation(const struct inventory *inventory, int64_t *percents) {
    query("utilization.gpu", inventory, percents);
}
