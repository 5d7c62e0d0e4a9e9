#include "worker/gpu/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"

/* As declared in nvml.h. Every function returns 0 for success. */
typedef struct nvml_device *device;
#define TEXT_SIZE 96
enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, GPU_IS_LOST = 15, RESET_REQUIRED = 16 };

struct memory_info {
    unsigned long long total, free, used;
};

struct pci_info {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

struct utilisation {
    unsigned gpu, memory;
};

/* All but the first three may be missing. */
struct nvml {
    int (*init)(void);
    int (*count)(unsigned *);
    int (*by_index)(unsigned, device *);
    int (*shutdown)(void);
    int (*by_uuid)(const char *, device *);
    int (*uuid)(device, char *, unsigned);
    int (*name)(device, char *, unsigned);
    int (*memory)(device, struct memory_info *);
    int (*pci)(device, struct pci_info *);
    int (*mig_mode)(device, unsigned *, unsigned *);
    int (*most_slices)(device, unsigned *);
    int (*slice)(device, unsigned, device *);
    int (*utilisation)(device, struct utilisation *);
    int (*parent)(device, device *);
    int (*minor)(device, unsigned *);
    int (*gpu_instance)(device, unsigned *);
    int (*compute_instance)(device, unsigned *);
    const char *(*error_text)(int);
};

static const char *describe(const struct nvml *nvml, int status) {
    return nvml->error_text ? nvml->error_text(status) : "no reason given";
}

/* libc keeps a failed lookup's message until its thread ends. The GPU monitor is never joined, so
 * if it ends just as the worker does, that memory is lost. */
static void free_loader_error(void) {
    while (dlerror())
        continue;
}

struct nvml *nvml_open(struct error *err) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        free_loader_error();
        error_set(err, ERROR_NOT_FOUND, "NVML is not installed.");
        return NULL;
    }
    OWNED(drop_memory) struct nvml *nvml = xcalloc(1, sizeof *nvml);
    *nvml = (struct nvml){.init = dlsym(library, "nvmlInit_v2"),
                          .count = dlsym(library, "nvmlDeviceGetCount_v2"),
                          .by_index = dlsym(library, "nvmlDeviceGetHandleByIndex_v2"),
                          .shutdown = dlsym(library, "nvmlShutdown"),
                          .by_uuid = dlsym(library, "nvmlDeviceGetHandleByUUID"),
                          .uuid = dlsym(library, "nvmlDeviceGetUUID"),
                          .name = dlsym(library, "nvmlDeviceGetName"),
                          .memory = dlsym(library, "nvmlDeviceGetMemoryInfo"),
                          .pci = dlsym(library, "nvmlDeviceGetPciInfo_v3"),
                          .mig_mode = dlsym(library, "nvmlDeviceGetMigMode"),
                          .most_slices = dlsym(library, "nvmlDeviceGetMaxMigDeviceCount"),
                          .slice = dlsym(library, "nvmlDeviceGetMigDeviceHandleByIndex"),
                          .utilisation = dlsym(library, "nvmlDeviceGetUtilizationRates"),
                          .parent = dlsym(library, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle"),
                          .minor = dlsym(library, "nvmlDeviceGetMinorNumber"),
                          .gpu_instance = dlsym(library, "nvmlDeviceGetGpuInstanceId"),
                          .compute_instance = dlsym(library, "nvmlDeviceGetComputeInstanceId"),
                          .error_text = dlsym(library, "nvmlErrorString")};
    free_loader_error();
    if (!nvml->init || !nvml->count || !nvml->by_index) {
        error_set(err, ERROR_UNAVAILABLE, "libnvidia-ml.so.1 is too old.");
        return NULL;
    }
    int status = nvml->init();
    if (status == 0)
        return TAKE(nvml);
    error_set(err, ERROR_UNAVAILABLE, "NVML does not start: %s (error %d).", describe(nvml, status),
              status);
    return NULL;
}

void nvml_close(struct nvml *nvml) {
    if (nvml && nvml->shutdown)
        nvml->shutdown();
    free(nvml);
}

static char *text_of(int (*get)(device, char *, unsigned), device handle) {
    char text[TEXT_SIZE + 1] = "";
    return get && get(handle, text, TEXT_SIZE) == 0 && *text ? xstrdup(text) : NULL;
}

static void add_device(const struct nvml *nvml, device handle, int index, bool mig,
                       struct inventory *out) {
    struct memory_info memory = {0};
    bool known = nvml->memory && nvml->memory(handle, &memory) == 0;
    *APPEND(out->gpus, out->gpu_count) = (struct gpu){.index = index,
                                                      .uuid = text_of(nvml->uuid, handle),
                                                      .model = text_of(nvml->name, handle),
                                                      .memory = known ? (int64_t)memory.total : 0,
                                                      .mig = mig};
}

static void add_gpu(const struct nvml *nvml, device handle, int index, struct inventory *out) {
    unsigned split = 0, pending, max_slices = 7;
    if (!nvml->mig_mode || nvml->mig_mode(handle, &split, &pending) != 0 || !split) {
        add_device(nvml, handle, index, false, out);
        return;
    }
    if (nvml->most_slices)
        nvml->most_slices(handle, &max_slices);
    size_t before = out->gpu_count;
    device slice;
    for (unsigned i = 0; nvml->slice && i < max_slices; i++)
        if (nvml->slice(handle, i, &slice) == 0)
            add_device(nvml, slice, index, true, out);
    if (out->gpu_count == before)
        log_warning("GPU %d is in MIG mode without a slice, so no job can use it.", index);
}

struct placed {
    device handle;
    uint64_t place; /* On the PCI bus, and then in NVML's own order. */
};

static int compare_places(const void *a, const void *b) {
    const struct placed *left = a, *right = b;
    return COMPARE(left->place, right->place);
}

bool nvml_list(const struct nvml *nvml, struct inventory *out, struct error *err) {
    bool is_whole = true;
    unsigned total = 0;
    nvml->count(&total);
    OWNED(drop_memory) struct placed *usable = xcalloc(total, sizeof *usable);
    size_t count = 0;
    for (unsigned i = 0; i < total; i++) {
        device handle;
        int status = nvml->by_index(i, &handle);
        /* CUDA does not count a device that it cannot open, so neither do we. */
        if (status != 0) {
            if (status != NO_PERMISSION)
                is_whole =
                    fail(err, ERROR_UNAVAILABLE, "NVML cannot open its device %u: %s (error %d).",
                         i, describe(nvml, status), status);
            continue;
        }
        struct pci_info pci = {0};
        if (nvml->pci)
            nvml->pci(handle, &pci);
        uint64_t address = (uint64_t)pci.domain << 16 | (uint64_t)pci.bus << 8 | pci.device;
        usable[count++] = (struct placed){handle, address << 16 | i};
    }
    qsort(usable, count, sizeof *usable, compare_places);
    for (size_t i = 0; i < count; i++)
        add_gpu(nvml, usable[i].handle, (int)i, out);
    return is_whole;
}

static bool is_fault(int status) {
    return status != SUCCESS && status != NOT_SUPPORTED && status != NO_PERMISSION;
}

/* A handle comes from the library's own table, so the device is asked something too. */
struct gpu_fault nvml_probe(const struct nvml *nvml, const char *uuid) {
    device handle;
    int status = uuid && nvml->by_uuid ? nvml->by_uuid(uuid, &handle) : NOT_SUPPORTED;
    if (status == SUCCESS && nvml->memory)
        status = nvml->memory(handle, &(struct memory_info){0});
    if (!is_fault(status))
        return (struct gpu_fault){0};
    return (struct gpu_fault){describe(nvml, status),
                              status == GPU_IS_LOST || status == RESET_REQUIRED};
}

static int number_of(int (*get)(device, unsigned *), device handle) {
    unsigned number;
    return get && get(handle, &number) == SUCCESS ? (int)number : -1;
}

struct gpu_address nvml_address(const struct nvml *nvml, const char *uuid) {
    device handle, parent;
    if (!uuid || !nvml->by_uuid || nvml->by_uuid(uuid, &handle) != SUCCESS)
        return UNKNOWN_GPU_ADDRESS;
    if (!text_starts_with(uuid, "MIG-"))
        return (struct gpu_address){number_of(nvml->minor, handle), -1, -1};
    if (!nvml->parent || nvml->parent(handle, &parent) != SUCCESS)
        return UNKNOWN_GPU_ADDRESS;
    return (struct gpu_address){number_of(nvml->minor, parent),
                                number_of(nvml->gpu_instance, handle),
                                number_of(nvml->compute_instance, handle)};
}

char *nvml_folder(const struct nvml *nvml) {
    Dl_info library;
    return dladdr(nvml->init, &library) ? path_parent(library.dli_fname) : NULL;
}

int64_t nvml_used_memory(const struct nvml *nvml, const char *uuid) {
    device handle;
    struct memory_info memory;
    if (!uuid || !nvml->by_uuid || !nvml->memory || nvml->by_uuid(uuid, &handle) != 0 ||
        nvml->memory(handle, &memory) != 0)
        return -1;
    return (int64_t)memory.used;
}

int nvml_utilisation(const struct nvml *nvml, const char *uuid) {
    device handle;
    struct utilisation rates;
    if (!uuid || !nvml->by_uuid || !nvml->utilisation || nvml->by_uuid(uuid, &handle) != 0 ||
        nvml->utilisation(handle, &rates) != 0)
        return -1;
    return (int)rates.gpu;
}
