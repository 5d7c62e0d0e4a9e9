/* Threads for work that may block. They are started as they are needed. */
#pragma once

#include <stdbool.h>

#define MAX_BATCH_TASKS 256

struct task {
    void (*run)(struct task *task);
    struct task *next;
};

struct pool *pool_new(int max_threads);
/* One thread, which hands `run_all` the list of tasks that are waiting, in place of their `run`.
 */
struct pool *pool_new_batching(void (*run_all)(struct task *first));
/* Once its tasks are done. */
void pool_free(struct pool *pool);
void pool_submit(struct pool *pool, struct task *task);
/* How many tasks wait for a thread. */
int pool_backlog(struct pool *pool);
