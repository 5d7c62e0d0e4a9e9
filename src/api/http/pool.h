/* Threads for work that may block. They are started as they are needed. */
#pragma once

#include <stdbool.h>

struct task {
    void (*run)(struct task *task);
    struct task *next;
};

struct pool *pool_new(int max_threads);
/* Once its tasks are done. */
void pool_free(struct pool *pool);
void pool_submit(struct pool *pool, struct task *task);
/* How many tasks wait for a thread. */
int pool_backlog(struct pool *pool);
