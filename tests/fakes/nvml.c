/* Stands in for libnvidia-ml.so.1. $FAKE_GPUS names a file, read at every call, with a line for
 * each GPU:
 *
 *   BUS MEBIBYTES SLICES UTILISATION ERROR MODEL...
 *
 * A GPU's UUID is GPU-fake-BUS, and a slice's MIG-fake-BUS-N. A size or utilisation of -1 is "not
 * supported", and ERROR is what opening the device gives. Without the file there is no driver.
 *
 * A GPU's minor number is its BUS. Slice N is compute instance 0 of GPU instance N + 7. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, NO_DRIVER = 9, GPU_IS_LOST = 15 };

struct fake_gpu {
    long bus, mebibytes, slices, utilisation, error;
    char model[96];
};

/* A device is its GPU's line, and 0 or a slice's number from 1. */
static struct device { unsigned line, slice; } devices[64][8];

static int read_gpu(unsigned wanted, struct fake_gpu *out) {
    const char *path = getenv("FAKE_GPUS");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return NO_DRIVER;
    char line[256];
    unsigned count = 0;
    while (count <= wanted && fgets(line, sizeof line, file))
        count++;
    fclose(file);
    if (count <= wanted)
        return NOT_FOUND;
    char *rest = line;
    long *fields[] = {&out->bus, &out->mebibytes, &out->slices, &out->utilisation, &out->error};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        *fields[i] = strtol(rest, &rest, 10);
    snprintf(out->model, sizeof out->model, "%.*s", (int)strcspn(rest + 1, "\n"), rest + 1);
    return SUCCESS;
}

static struct fake_gpu gpu_of(const struct device *device) {
    struct fake_gpu gpu = {0};
    read_gpu(device->line, &gpu);
    return gpu;
}

static struct device *device_at(unsigned line, unsigned slice) {
    devices[line][slice] = (struct device){line, slice};
    return &devices[line][slice];
}

int nvmlInit_v2(void) {
    struct fake_gpu gpu;
    return read_gpu(0, &gpu) == NO_DRIVER ? NO_DRIVER : SUCCESS;
}

const char *nvmlErrorString(int error) {
    return error == NO_DRIVER     ? "Driver Not Loaded"
           : error == GPU_IS_LOST ? "GPU is lost"
                                  : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    struct fake_gpu gpu;
    for (*count = 0; read_gpu(*count, &gpu) == SUCCESS;)
        ++*count;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **out) {
    *out = device_at(index, 0);
    return (int)gpu_of(*out).error;
}

int nvmlDeviceGetUUID(const struct device *device, char *out, unsigned size) {
    if (device->slice)
        snprintf(out, size, "MIG-fake-%ld-%u", gpu_of(device).bus, device->slice - 1);
    else
        snprintf(out, size, "GPU-fake-%ld", gpu_of(device).bus);
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct device **out) {
    struct fake_gpu gpu;
    for (unsigned line = 0; read_gpu(line, &gpu) == SUCCESS; line++) {
        for (unsigned slice = 0; slice <= gpu.slices; slice++) {
            char own[96];
            nvmlDeviceGetUUID(*out = device_at(line, slice), own, sizeof own);
            if (strcmp(own, uuid) == 0)
                return (int)gpu.error;
        }
    }
    return NOT_FOUND;
}

int nvmlDeviceGetName(const struct device *device, char *out, unsigned size) {
    snprintf(out, size, "%s%s", gpu_of(device).model, device->slice ? " MIG 1g" : "");
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const struct device *device, unsigned long long total_free_used[3]) {
    struct fake_gpu gpu = gpu_of(device);
    if (gpu.mebibytes < 0)
        return NOT_SUPPORTED;
    total_free_used[0] = total_free_used[1] =
        (unsigned long long)(gpu.mebibytes / (device->slice ? gpu.slices : 1)) << 20;
    total_free_used[2] = gpu.utilisation > 0 ? total_free_used[0] / 2 : 0;
    return SUCCESS;
}

/* nvmlPciInfo_t: 16 bytes of text, then the domain, bus and device. */
int nvmlDeviceGetPciInfo_v3(const struct device *device, uint32_t info[17]) {
    memset(info, 0, 17 * sizeof *info);
    info[5] = (uint32_t)gpu_of(device).bus;
    return SUCCESS;
}

int nvmlDeviceGetMigMode(const struct device *device, unsigned *current, unsigned *pending) {
    *current = *pending = gpu_of(device).slices > 0;
    return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(const struct device *device, unsigned *count) {
    (void)device;
    *count = 7;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const struct device *device, unsigned index,
                                        struct device **out) {
    if (index >= gpu_of(device).slices)
        return NOT_FOUND;
    *out = device_at(device->line, index + 1);
    return SUCCESS;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const struct device *device, struct device **out) {
    *out = device_at(device->line, 0);
    return device->slice ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetMinorNumber(const struct device *device, unsigned *minor) {
    *minor = (unsigned)gpu_of(device).bus;
    return device->slice ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetGpuInstanceId(const struct device *device, unsigned *id) {
    *id = device->slice + 6;
    return device->slice ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeInstanceId(const struct device *device, unsigned *id) {
    *id = 0;
    return device->slice ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetUtilizationRates(const struct device *device, unsigned gpu_and_memory[2]) {
    long utilisation = gpu_of(device).utilisation;
    gpu_and_memory[0] = gpu_and_memory[1] = (unsigned)utilisation;
    return utilisation < 0 ? NOT_SUPPORTED : SUCCESS;
}
