/* Looks at all runs a few times a second. Nothing on a job's ordinary way waits for it. */
#pragma once

/* Threads' bodies, given the worker. */
void *monitor_run(void *context);
void *monitor_run_gpu_meter(void *context);
