/* Samples all runs a few times a second. It is not on the path of a job's start or end. */
#pragma once

/* A thread's body, given the worker. */
void *monitor_run(void *context);
