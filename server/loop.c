#include "server/loop.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "base/thread.h"

struct loop {
    struct waiter waiter;
    struct wakeups *wakeups;
    int64_t (*step)(void *context);
    void *context;
    pthread_t thread;
    sem_t woken;
    atomic_bool stopping;
};

static void wake(struct waiter *waiter) {
    sem_post(&((struct loop *)waiter)->woken);
}

static void *run(void *argument) {
    struct loop *loop = argument;
    while (!loop->stopping) {
        wakeups_watch(loop->wakeups, &loop->waiter, loop->waiter.topic);
        wakeups_park(loop->wakeups, &loop->waiter, loop->step(loop->context));
        while (sem_wait(&loop->woken) != 0)
            continue;
    }
    wakeups_unwatch(loop->wakeups, &loop->waiter);
    return NULL;
}

struct loop *loop_start(struct wakeups *wakeups, struct topic topic, int64_t (*step)(void *context),
                        void *context) {
    struct loop *loop = xcalloc(1, sizeof *loop);
    *loop = (struct loop){
        {.wake = wake, .topic = topic, .is_loop = true}, wakeups, step, .context = context};
    sem_init(&loop->woken, 0, 0);
    thread_start(&loop->thread, run, loop);
    return loop;
}

void loop_stop(struct loop *loop) {
    loop->stopping = true;
    sem_post(&loop->woken);
    pthread_join(loop->thread, NULL);
    sem_destroy(&loop->woken);
    free(loop);
}
