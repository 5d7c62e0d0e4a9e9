#include "cli/pool/workers.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/show/describe.h"

int64_t pool_workers_job_of(const struct pool_workers *workers, const json_t *node) {
    const char *pool = workers->options->name, *name = member(node, "name");
    OWNED(drop_memory) char *prefix = xasprintf("%s-", pool);
    int64_t id;
    bool ours = text_equal(member(json_object_get(node, "labels"), "pool"), pool) &&
                text_starts_with(name, prefix) && text_to_integer(name + strlen(prefix), &id);
    return ours ? id : 0;
}

struct pool_worker *pool_workers_find(const struct pool_workers *workers, int64_t id) {
    for (size_t i = 0; i < workers->count; i++)
        if (workers->items[i].job.id == id)
            return &workers->items[i];
    return NULL;
}

void pool_workers_add(struct pool_workers *workers, int64_t id, int64_t submitted_at) {
    *APPEND(workers->items, workers->count) =
        (struct pool_worker){.job.id = id, .pending_at = submitted_at};
}

void pool_workers_note_failure(struct pool_workers *workers, const struct error *failure) {
    log_warning("%s", failure->message);
    workers->last_failure = *failure;
    workers->failed_at = clock_monotonic();
    workers->failures++;
}

static bool cancel(const struct pool_workers *workers, const struct pool_worker *worker) {
    struct error err;
    if (slurm_cancel(workers->slurm, worker->job.id, worker->job.phase == SLURM_PENDING, &err))
        return true;
    log_warning("Cannot cancel Slurm job %lld: %s", (long long)worker->job.id, err.message);
    return false;
}

void pool_workers_withdraw(struct pool_workers *workers, int64_t count) {
    for (size_t i = workers->count; i-- > 0 && count > 0;) {
        struct pool_worker *worker = &workers->items[i];
        if (worker->job.phase != SLURM_PENDING || worker->withdrawn || !cancel(workers, worker))
            continue;
        log_info("Cancelled the pending Slurm job %lld.", (long long)worker->job.id);
        worker->withdrawn = true;
        count--;
    }
}

static void follow_job(struct pool_worker *worker, const struct slurm_job *job) {
    if (job->phase == SLURM_PENDING && !text_equal(job->reason, "None") &&
        !text_equal(job->reason, worker->job.reason))
        log_info("Slurm keeps job %lld pending: %s.", (long long)job->id, job->reason);
    if (job->phase == SLURM_PENDING)
        worker->pending_at = job->listed_at;
    if (job->phase == SLURM_RUNNING && !worker->running_since) {
        worker->running_since = clock_monotonic();
        worker->withdrawn = false;
    }
    worker->job = *job;
}

static void follow_node(struct pool_workers *workers, struct pool_worker *worker,
                        const json_t *node) {
    if (!worker->joined)
        log_info("Worker %s has joined.", member(node, "name"));
    worker->joined = true;
    const char *trouble = member(node, "trouble");
    bool online = text_equal(member(node, "state"), "online");
    worker->was_usable |= online;
    /* Later on, it may take no work only because it is past --drain-after. */
    if (*trouble && worker->pending_at &&
        clock_monotonic() < worker->pending_at + workers->options->drain_after)
        text_copy(worker->trouble, sizeof worker->trouble, trouble);
    if (online && !worker->had_work &&
        !json_equal(json_object_get(node, "free"), json_object_get(node, "total"))) {
        worker->had_work = true;
        workers->failures = 0;
    }
}

static char *quote_log(const char *path) {
    OWNED(drop_fd) int log = open(path, O_RDONLY | O_CLOEXEC);
    char tail[400] = "";
    if (log < 0)
        return xasprintf("It left no %s; is --dir shared with Slurm's nodes?", path);
    off_t start = max_i64(lseek(log, 0, SEEK_END) - (off_t)sizeof tail + 1, 0);
    if (pread(log, tail, sizeof tail - 1, start) <= 0)
        return xasprintf("Its log, %s, is empty.", path);
    /* Slurm's own note of a cancel would hide what the worker said last. */
    char *slurms = strstr(tail, "\nslurmstepd");
    if (slurms && strstr(slurms, "CANCELLED"))
        *slurms = '\0';
    const char *text = text_trim(tail), *last = strrchr(text, '\n');
    return xasprintf("The end of %s: %s", path, last ? last + 1 : text);
}

/* How the worker failed, or NULL if it did not. */
static char *describe_failure(const struct pool_workers *workers,
                              const struct pool_worker *worker) {
    const char *state = worker->job.state;
    if (worker->timed_out)
        return xasprintf("did not join within %s.",
                         format_duration(workers->options->join_timeout).text);
    if (!worker->joined)
        return xasprintf("ended (%s) before its worker joined.", state);
    if (!worker->was_usable && *worker->trouble)
        return xasprintf("could take no work: %s", worker->trouble);
    if (text_equal(state, "FAILED") || text_equal(state, "OUT_OF_MEMORY"))
        return xasprintf("ended as %s.", state);
    return NULL;
}

static void handle_end(struct pool_workers *workers, const struct pool_worker *worker) {
    long long id = worker->job.id;
    if (worker->withdrawn)
        return;
    OWNED(drop_memory) char *path = slurm_log_path(workers->slurm, id);
    OWNED(drop_memory) char *how = describe_failure(workers, worker);
    if (how) {
        OWNED(drop_memory) char *quote = quote_log(path);
        struct error failure;
        error_set(&failure, ERROR_UNPROCESSABLE, "Slurm job %lld %s %s", id, how, quote);
        pool_workers_note_failure(workers, &failure);
        return;
    }
    log_info("Worker %s-%lld has left (%s).", workers->options->name, id, worker->job.state);
    if (!worker->was_usable) /* An adopted worker may have been broken, or only past its time. */
        return;
    workers->failures = 0;
    if (text_equal(worker->job.state, "COMPLETED"))
        unlink(path);
}

static void check_joined(const struct pool_workers *workers, struct pool_worker *worker) {
    if (!worker->joined && !worker->timed_out && worker->running_since &&
        clock_monotonic() - worker->running_since > workers->options->join_timeout)
        worker->timed_out = cancel(workers, worker);
}

static void follow_jobs(struct pool_workers *workers, const struct slurm_job *jobs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].phase != SLURM_ENDED && !pool_workers_find(workers, jobs[i].id)) {
            log_info("Found Slurm job %lld, which is one of this pool's.", (long long)jobs[i].id);
            pool_workers_add(workers, jobs[i].id, 0);
        }
    }
    for (size_t i = 0; i < workers->count; i++) {
        struct pool_worker *worker = &workers->items[i];
        struct slurm_job now = {worker->job.id, SLURM_ENDED, "no longer listed", "", 0};
        for (size_t j = 0; j < count; j++)
            if (jobs[j].id == now.id)
                now = jobs[j];
        follow_job(worker, &now);
    }
}

void pool_workers_update(struct pool_workers *workers, const struct slurm_job *jobs, size_t count,
                         const json_t *nodes) {
    follow_jobs(workers, jobs, count);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        struct pool_worker *worker = pool_workers_find(workers, pool_workers_job_of(workers, node));
        if (worker)
            follow_node(workers, worker, node);
    }
    size_t kept = 0;
    for (size_t i = 0; i < workers->count; i++) {
        struct pool_worker *worker = &workers->items[i];
        if (worker->job.phase == SLURM_ENDED) {
            handle_end(workers, worker);
        } else {
            check_joined(workers, worker);
            workers->items[kept++] = *worker;
        }
    }
    workers->count = kept;
}
