/* `jobsubmit pool slurm`: borrows nodes from Slurm while jobs wait for room. Each round looks at
 * Slurm, then the nodes, then the demand: in that order, no worker is started twice for a job. */
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/connection/endpoint.h"
#include "cli/connection/remote.h"
#include "cli/pool/demand.h"
#include "cli/pool/workers.h"
#include "cli/show/describe.h"

#define MOST_FAILURES 3
#define ROUNDS_AFTER_REFUSAL 6

struct pool {
    struct cli *cli;
    const struct pool_options *options;
    struct slurm slurm;
    struct pool_workers workers;
    struct inventory worker; /* As stated, and then as one has shown it to be. */
    bool worker_seen;
    struct strings last_warnings; /* Of the last round. One that persists is not logged again. */
    struct strings warnings;      /* Of this round. */
    int64_t surplus_since, next_submission;
    bool may_not_delete;
};

static void pool_clear(struct pool *pool) {
    slurm_clear(&pool->slurm);
    free(pool->workers.items);
    inventory_clear(&pool->worker);
    strings_clear(&pool->last_warnings);
    strings_clear(&pool->warnings);
}

static void log_new_warnings(struct pool *pool) {
    for (size_t i = 0; i < pool->warnings.count; i++) {
        if (!strings_contain(&pool->last_warnings, pool->warnings.items[i]))
            log_warning("%s", pool->warnings.items[i]);
        strings_add(&pool->last_warnings, pool->warnings.items[i]);
    }
    strings_clear(&pool->last_warnings);
    pool->last_warnings = pool->warnings;
    pool->warnings = (struct strings){0};
}

/* Only a worker shows which tools and GPUs Slurm's nodes have. What the flags state stands. */
static void learn_inventory(struct pool *pool, const json_t *node) {
    OWNED(inventory_clear) struct inventory seen = {0};
    struct inventory *worker = &pool->worker;
    if (!inventory_from_json(node, &seen, &(struct error){0}) || seen.cpus != worker->cpus ||
        seen.gpu_count != worker->gpu_count)
        return;
    SWAP(seen.labels, worker->labels);
    SWAP(seen.label_count, worker->label_count);
    SWAP(seen.custom, worker->custom);
    SWAP(seen, *worker);
    if (pool->options->memory)
        worker->memory = pool->options->memory;
    pool->worker_seen = true;
}

/* Deleting it also ends its attempts at once, which would else wait for --node-timeout. */
static void forget_node(struct pool *pool, const char *name) {
    struct error err;
    if (pool->may_not_delete ||
        remote_call(pool->cli, "DELETE", NULL, NULL, &err, "/nodes/%s", name))
        return;
    pool->may_not_delete = err.kind == ERROR_FORBIDDEN;
    if (pool->may_not_delete)
        log_warning("Workers that have left stay listed as offline: only an admin's token can "
                    "delete a node.");
    else if (err.kind != ERROR_NOT_FOUND)
        strings_addf(&pool->warnings, "Cannot delete the node %s: %s", name, err.message);
}

static void review_nodes(struct pool *pool, const json_t *reply) {
    const json_t *node;
    EACH(node, reply, "nodes") {
        int64_t id = pool_workers_job_of(&pool->workers, node);
        if (!id)
            continue;
        learn_inventory(pool, node);
        if (text_equal(member(node, "state"), "offline") && !pool_workers_find(&pool->workers, id))
            forget_node(pool, member(node, "name"));
    }
}

static void submit_workers(struct pool *pool, int64_t count) {
    struct pool_workers *workers = &pool->workers;
    int64_t pause = workers->failures ? pool->options->interval << workers->failures : 0;
    if (clock_monotonic() < max_i64(pool->next_submission, workers->failed_at + pause))
        return;
    for (; count > 0; count--) {
        int64_t id, now = clock_monotonic();
        struct error err;
        if (slurm_submit(&pool->slurm, &id, &err)) {
            log_info("Submitted Slurm job %lld.", (long long)id);
            pool_workers_add(workers, id, now);
            continue;
        }
        error_prefix(&err, "Slurm refused a worker: ");
        /* Beside others that it took, a refusal is most likely a limit on our number of jobs. */
        if (workers->count == 0) {
            pool_workers_note_failure(workers, &err);
        } else {
            log_warning("%s", err.message);
            pool->next_submission =
                clock_monotonic() + ROUNDS_AFTER_REFUSAL * pool->options->interval;
        }
        return;
    }
}

/* A pending worker keeps its place in Slurm's queue for as long as an idle one keeps its node. */
static void withdraw_surplus(struct pool *pool, int64_t surplus) {
    int64_t now = clock_monotonic();
    if (surplus <= 0)
        pool->surplus_since = 0;
    else if (!pool->surplus_since)
        pool->surplus_since = now;
    else if (now - pool->surplus_since >= pool->options->leave_when_idle)
        pool_workers_withdraw(&pool->workers, surplus);
}

static void meet_demand(struct pool *pool, struct pool_view *view) {
    int64_t coming = 0;
    for (size_t i = 0; i < pool->workers.count; i++) {
        const struct pool_worker *worker = &pool->workers.items[i];
        coming += !worker->joined && !worker->withdrawn && !worker->timed_out;
    }
    view->worker = &pool->worker;
    view->worker_seen = pool->worker_seen;
    view->max_workers = pool->options->max_workers;
    view->room = view->max_workers - ((int64_t)pool->workers.count - coming);
    int64_t wanted = pool_demand_count(view, &pool->warnings);
    submit_workers(pool, wanted - coming);
    withdraw_surplus(pool, coming - wanted);
}

static bool run_round(struct pool *pool, struct error *err) {
    OWNED(drop_memory) struct slurm_job *jobs = NULL;
    OWNED(drop_json) json_t *nodes = NULL;
    OWNED(drop_json) json_t *queues = NULL;
    OWNED(drop_json) json_t *cluster = NULL;
    size_t count = 0;
    if (!slurm_list(&pool->slurm, &jobs, &count, err))
        return fail_prefix(err, "Cannot list the workers in Slurm, so none is started: ");
    if (!remote_list(pool->cli, "/nodes", "nodes", 0, &nodes, err) ||
        !remote_list(pool->cli, "/queues", "queues", 0, &queues, err) ||
        !remote_get(pool->cli, &cluster, err, "/cluster"))
        return false;
    struct pool_view view = {.demand = json_object_get(cluster, "demand"),
                             .nodes = json_object_get(nodes, "nodes"),
                             .queues = json_object_get(queues, "queues")};
    pool_workers_update(&pool->workers, jobs, count, view.nodes);
    review_nodes(pool, nodes);
    if (pool->workers.failures < MOST_FAILURES)
        meet_demand(pool, &view);
    return true;
}

static bool run_rounds(struct pool *pool, struct error *err) {
    for (bool first = true; pool->workers.failures < MOST_FAILURES; first = false) {
        if (!first)
            clock_sleep(pool->options->interval);
        if (!run_round(pool, err)) {
            if (first || err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_FORBIDDEN)
                return false;
            strings_add(&pool->warnings, err->message);
        }
        log_new_warnings(pool);
    }
    pool_workers_withdraw(&pool->workers, INT64_MAX);
    return fail(err, ERROR_UNPROCESSABLE,
                "%d workers in a row have failed, so the pool stops. Fix the cause and start it "
                "again. %s",
                pool->workers.failures, pool->workers.last_failure.message);
}

/* The lock lasts as long as the descriptor. */
static bool lock_folder(const char *dir, int *lock, struct error *err) {
    OWNED(drop_memory) char *path = path_join(dir, "lock");
    if (!folder_make(dir, 0711, err))
        return false;
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (*lock < 0)
        return fail_errno(err, "Cannot write to %s", dir);
    /* Some cluster file systems have no locks, which is no reason to refuse. */
    return lockf(*lock, F_TLOCK, 0) == 0 || (errno != EACCES && errno != EAGAIN) ||
           fail(err, ERROR_CONFLICT,
                "Another pool is using %s. Stop it, or give this one its own --name and --dir.",
                dir);
}

static void print_submission(const struct slurm *slurm) {
    OWNED(buffer_clear) struct buffer line = {0};
    for (size_t i = 0; i < slurm->sbatch.count; i++) {
        buffer_add_text(&line, i ? " " : "");
        text_add_shell_word(&line, slurm->sbatch.items[i]);
    }
    printf("%s\n\n%s", line.data, slurm->script);
}

/* No clean-up is needed: the workers keep running, and exit by themselves. */
static void stop(int number) {
    (void)number;
    _exit(0);
}

bool command_pool_slurm(struct cli *cli, struct error *err) {
    struct pool_options *options = &cli->options.pool;
    OWNED(pool_clear) struct pool pool = {.cli = cli, .options = options};
    if (!pool_options_complete(options, err) ||
        !pool_options_inventory(options, &pool.worker, err) ||
        !endpoint_find(&cli->options.connection, &cli->endpoint, err))
        return false;
    slurm_describe(options, &cli->endpoint, &pool.slurm);
    if (options->dry_run) {
        print_submission(&pool.slurm);
        return true;
    }
    if (access(options->worker_token_file, R_OK) != 0)
        return fail_errno(err, "Cannot read --worker-token-file %s", options->worker_token_file);
    OWNED(drop_fd) int lock = -1;
    if (!lock_folder(pool.slurm.dir, &lock, err) || !slurm_prepare(&pool.slurm, err))
        return false;
    pool.workers = (struct pool_workers){.options = options, .slurm = &pool.slurm};
    cli->retries_forever = true;
    signal(SIGTERM, stop);
    signal(SIGINT, stop);
    log_set_program("jobsubmit pool");
    log_info("Watching the demand, for up to %lld workers. Their logs are in %s/logs.",
             (long long)options->max_workers, pool.slurm.dir);
    return run_rounds(&pool, err);
}
