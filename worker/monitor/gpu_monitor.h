/* Watches the GPUs: their use, their health, and whether missing ones have appeared. */
#pragma once

#include "worker/runs/runs.h"

/* A thread's body, given the worker. It may hang in the driver. */
void *gpu_monitor_run(void *context);
/* Fences all GPUs off while a probe hangs. From another thread, with the lock. */
void gpu_monitor_check(struct worker *worker);
