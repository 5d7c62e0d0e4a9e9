/* The processor time of the server's own pass on a very large cluster: it takes in what has
 * changed, copies its model to a snapshot, plans, and notes the starts. No database is involved. */
#include <err.h>

#include "base/clock.h"
#include "base/text.h"
#include "server/scheduler/snapshot.h"
#include "simulator.h"
#include "wire.h"

enum { GPUS = 8, OWNERS = 50, ROUNDS = 101, ENDS_A_ROUND = 20 };

struct cluster {
    struct service service;
    struct model model;
    struct plan_memory *memory;
    int64_t last_job;
    uint64_t seed;
};

static void add_node(struct model *model, int64_t key) {
    struct node_details *details = NEW(node_details, .name = xasprintf("node-%d", (int)key));
    details->inventory = (struct inventory){.cpus = 64 * WHOLE, .memory = 500 * GIB + key * MIB};
    sim_add_gpus(&details->inventory, GPUS, key % 2 ? "NVIDIA H100" : "NVIDIA A100", 80 * GIB,
                 false);
    keyed_insert(&model->nodes, NEW(model_node, key, details, .seen_at = clock_now()));
}

static void add_shape(struct cluster *cluster, int64_t gpus) {
    int64_t id = (int64_t)cluster->model.shapes.count + 1;
    struct shape shape = {
        .demand = {.gpus = gpus * WHOLE, .cpus = 6 * gpus * WHOLE, .memory = 16 * GIB + id * MIB},
        .owner = xasprintf("owner-%d", (int)(id % OWNERS)),
        .queue = xstrdup("default"),
        .time_limit = SIM_PICK(&cluster->seed, 0, 1, 2, 4, 8, 24) * HOUR};
    keyed_insert(&cluster->model.shapes, NEW(model_shape, .id = id, .shape = shape));
}

static void submit(struct cluster *cluster, int64_t shape) {
    struct arrival arrival = {.shape = shape, .head.job = ++cluster->last_job};
    model_add_arrivals(&cluster->model, &arrival, 1);
}

static size_t pass(struct cluster *cluster) {
    model_drop_empty_groups(&cluster->model);
    const struct scheduler_view *view = view_post(&cluster->model, cluster->memory);
    for (size_t i = 0; i < view->plan->start_count; i++) {
        const struct plan_start *start = &view->plan->starts[i];
        struct live_job job = {.job = view->snapshot.groups[start->group].heads[start->head].job};
        model_start_job(&cluster->model, view, start, &job);
        struct model_holder *holder = keyed_find(&cluster->model.holders, job.job);
        holder->started_at = view->snapshot.now - sim_random(&cluster->seed, HOUR / 2);
    }
    return view->plan->start_count;
}

/* With jobs of one GPU, so that each GPU has its own. */
static void fill(struct cluster *cluster, int64_t shapes) {
    struct model *model = &cluster->model;
    while ((int64_t)model->shapes.count < shapes)
        add_shape(cluster, 1);
    size_t room = model->nodes.count * GPUS;
    while (model->holders.count < room) {
        for (size_t i = 0; i < (size_t)shapes && model->holders.count + i < room; i++)
            submit(cluster, (int64_t)i + 1);
        if (pass(cluster) == 0)
            errx(1, "Only %zu jobs have started.", model->holders.count);
    }
}

/* A shape is submitted again once it has started, so that the queue keeps its length. */
static void top_up(struct cluster *cluster, int64_t shapes) {
    for (int64_t shape = 1; shape <= shapes; shape++) {
        const struct model_group *group = keyed_find(&cluster->model.groups, shape);
        if (!group || group->head_count == 0)
            submit(cluster, shape);
    }
}

static void end_some(struct cluster *cluster) {
    const struct keyed_list *holders = &cluster->model.holders;
    for (int i = 0; i < ENDS_A_ROUND; i++) {
        const struct model_holder *holder =
            holders->items[sim_random(&cluster->seed, (int64_t)holders->count)];
        model_forget_jobs(&cluster->model, &holder->job, 1);
    }
}

/* A job that comes just as a pass begins waits for that one and for its own. */
static void report(const char *name, struct cluster *cluster, int64_t shapes) {
    double times[ROUNDS], pairs[ROUNDS - 1];
    size_t starts = 0;
    for (int i = 0; i < ROUNDS; i++) {
        double begin = processor_ms();
        end_some(cluster);
        top_up(cluster, shapes);
        starts += pass(cluster);
        times[i] = processor_ms() - begin;
        if (i > 0)
            pairs[i - 1] = times[i - 1] + times[i];
    }
    printf("| %s | %zu | %zu | %d | %zu | %.1f ms | %.1f ms |\n", name, cluster->model.nodes.count,
           cluster->model.holders.count, (int)shapes, starts / ROUNDS, quantile(times, ROUNDS, 0.5),
           quantile(pairs, ROUNDS - 1, 0.95));
}

int main(int argc, char **argv) {
    int64_t nodes = argc > 1 ? strtoll(argv[1], NULL, 10) : 10000, shapes = 1000;
    if (nodes < 1000)
        errx(2, "usage: bench-scheduler [NODES], with at least 1000");
    static struct cluster cluster = {
        .service = {.options.node_timeout = DAY, .view_mutex = PTHREAD_MUTEX_INITIALIZER}};
    cluster.model = (struct model){&cluster.service, .queues = NEW(queue_set, .count = 0)};
    cluster.memory = plan_memory_new();
    for (int64_t key = 1; key <= nodes; key++)
        add_node(&cluster.model, key);
    fill(&cluster, shapes);

    puts("| what waits | nodes | running | shapes | starts a pass | median pass | two in a row, "
         "95% |\n"
         "| --- | --- | --- | --- | --- | --- | --- |");
    report("as many as have ended", &cluster, ENDS_A_ROUND);
    report("a queue of small jobs", &cluster, shapes);
    for (int i = 0; i < OWNERS; i++)
        add_shape(&cluster, SIM_PICK(&cluster.seed, 2, 4, 8));
    report("the same, and large ones that reserve nodes", &cluster, shapes + OWNERS);
    return 0;
}
