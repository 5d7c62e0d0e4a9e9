/* Samples all runs a few times a second. It is not on the path of a job's start or end. */
#pragma once

/* Threads' bodies, given the worker. */
void *monitor_run(void *context);
void *monitor_run_gpu_meter(void *context);
