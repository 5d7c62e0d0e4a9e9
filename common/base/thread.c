#include "base/thread.h"

#include <string.h>

#include "base/log.h"

void thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument) {
    int error = pthread_create(thread, NULL, run, argument);
    if (error) {
        log_error("Cannot start a thread: %s.", strerror(error));
        abort();
    }
}
