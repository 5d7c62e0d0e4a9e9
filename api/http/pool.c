#include "api/http/pool.h"

#include "base/memory.h"
#include "base/thread.h"

struct pool {
    pthread_mutex_t mutex;
    pthread_cond_t submitted;
    struct task *first, **last;
    int backlog, idle, thread_count, max_threads;
    bool stopping;
    void (*run_all)(struct task *first);
    pthread_t threads[];
};

struct pool *pool_new(int max_threads) {
    struct pool *pool = xcalloc(1, sizeof *pool + (size_t)max_threads * sizeof(pthread_t));
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->submitted, NULL);
    pool->last = &pool->first;
    pool->max_threads = max_threads;
    return pool;
}

struct pool *pool_new_batching(void (*run_all)(struct task *first)) {
    struct pool *pool = pool_new(1);
    pool->run_all = run_all;
    return pool;
}

static struct task *take_tasks(struct pool *pool, int most) {
    pthread_mutex_lock(&pool->mutex);
    pool->idle++;
    while (!pool->first && !pool->stopping)
        pthread_cond_wait(&pool->submitted, &pool->mutex);
    pool->idle--;
    struct task *first = pool->first, **end = &first;
    for (int taken = 0; *end && taken < most; taken++, pool->backlog--)
        end = &(*end)->next;
    pool->first = TAKE(*end);
    if (!pool->first)
        pool->last = &pool->first;
    pthread_mutex_unlock(&pool->mutex);
    return first;
}

static void *work(void *argument) {
    struct pool *pool = argument;
    for (struct task *first; (first = take_tasks(pool, pool->run_all ? MAX_BATCH_TASKS : 1));)
        (pool->run_all ? pool->run_all : first->run)(first);
    return NULL;
}

void pool_submit(struct pool *pool, struct task *task) {
    pthread_mutex_lock(&pool->mutex);
    task->next = NULL;
    *pool->last = task;
    pool->last = &task->next;
    if (++pool->backlog > pool->idle && pool->thread_count < pool->max_threads)
        thread_start(&pool->threads[pool->thread_count++], work, pool);
    /* Under the lock: once the task has run, a stopping server may free the pool. */
    pthread_cond_signal(&pool->submitted);
    pthread_mutex_unlock(&pool->mutex);
}

int pool_backlog(struct pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    int backlog = pool->backlog;
    pthread_mutex_unlock(&pool->mutex);
    return backlog;
}

void pool_free(struct pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->submitted);
    pthread_mutex_unlock(&pool->mutex);
    for (int i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool);
}
