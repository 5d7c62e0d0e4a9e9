/* Threads that a program cannot do without. */
#pragma once

#include <pthread.h>

/* Aborts if the thread cannot be made, as running out of memory does. */
void thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
