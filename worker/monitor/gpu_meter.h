/* How busy each run keeps its GPUs, for the ledger of usage. Callers hold the worker's lock. */
#pragma once

#include "protocol/report.h"

struct worker;
struct run;

/* Its times are by clock_since_boot(). */
struct gpu_meter {
    int64_t began_at, read_at, reported_at;
    int64_t measured;     /* Milliseconds of one GPU, */
    int64_t busy_percent; /* and those times the utilisation. */
    /* The most that was used on its GPUs together, since system_curves.c last took it. */
    struct optional_integer memory;
};

/* Takes in one reading of every slot's utilisation, which is negative where it is unknown. */
void gpu_meters_update(struct worker *worker, const int64_t *percents);
/* Likewise of the bytes in use. */
void gpu_meters_update_memory(struct worker *worker, const int64_t *used);
/* For a report, which owns it. NULL if nothing has been measured. */
struct gpu_reading *gpu_meter_report(struct run *run);
