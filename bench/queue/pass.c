/* The processor time of one pass of plan(), on large clusters and on the smallest. */
#include "simulator.h"
#include "wire.h"

enum { NODES = 1000, SHAPES = 1000, HEADS = 16, REPEATS = 21 };

static void add_nodes(struct simulator *sim, int count) {
    for (int i = 0; i < count; i++) {
        OWNED(drop_memory) char *name = xasprintf("node-%d", i);
        struct inventory inventory = {.cpus = 64 * WHOLE, .memory = 500 * GIB + i * MIB};
        if (i % 4 != 3)
            sim_add_gpus(&inventory, 8, i % 2 ? "NVIDIA H100" : "NVIDIA A100", 80 * GIB, false);
        *APPEND(inventory.labels, inventory.label_count) =
            (struct label){xstrdup("zone"), xasprintf("zone-%d", i % 5)};
        sim_add_node(sim, name, inventory);
    }
}

static struct shape numbered_shape(int number) {
    uint64_t seed = number;
    int64_t gpus = SIM_PICK(&seed, 0, 0, 500, 1000, 1000, 2000, 4000, 8000);
    struct shape shape = {.demand = {.gpus = gpus, .memory = 16 * GIB + number * MIB},
                          .owner = xasprintf("owner-%d", number % 50)};
    shape.demand.cpus = gpus ? 6 * gpus : SIM_PICK(&seed, 8, 16, 32) * WHOLE;
    shape.time_limit = SIM_PICK(&seed, 0, 1, 2, 4, 8, 24) * HOUR;
    if (gpus && number % 4 == 0)
        shape.demand.gpu_model = xstrdup("a100");
    if (number % 5 == 0) {
        struct label_rule *rule = APPEND(shape.demand.selector.rules, shape.demand.selector.count);
        rule->key = xstrdup("zone");
        strings_addf(&rule->values, "zone-%d", number / 5 % 5);
    }
    return shape;
}

static void submit_each_shape(struct simulator *sim, int times) {
    for (int i = 0; i < times * SHAPES; i++)
        sim_submit(sim, numbered_shape(i % SHAPES), 0, NULL);
}

/* Every pass begins with no memory but for nominations, so each reservation is found afresh.
 * `per_shape` is how many jobs the snapshot says that each shape has; the planner sees only the
 * heads either way. */
static void report(const char *name, struct simulator *sim, int64_t per_shape, int batch) {
    OWNED(drop_json) json_t *kept = plan_memory_to_json(sim->memory);
    json_object_del(kept, "standings");
    json_object_del(kept, "reservations");
    sim_plan(sim);
    int64_t waiting = 0;
    for (size_t i = 0; i < sim->snapshot.group_count; i++) {
        struct snapshot_group *group = (struct snapshot_group *)&sim->snapshot.groups[i];
        waiting += group->count = max_i64(group->count, per_shape);
    }
    double times[REPEATS];
    size_t starts = 0, victims = 0;
    for (int i = 0; i < REPEATS; i++) {
        struct plan_memory *first = plan_memory_from_json(kept);
        double begin = processor_ms();
        for (int j = 0; j < batch; j++) {
            struct plan_memory *memory = j ? plan_memory_new() : first;
            struct plan *result = plan(&sim->snapshot, memory);
            starts = result->start_count;
            victims = result->victim_count;
            plan_free(result);
            plan_memory_free(memory);
        }
        times[i] = (processor_ms() - begin) / batch;
    }
    printf("| %s | %zu | %zu | %lld | %zu | %zu | %zu | %.3f ms |\n", name, sim->node_count,
           sim->snapshot.group_count, (long long)waiting, sim->snapshot.holder_count, starts,
           victims, quantile(times, REPEATS, 0.5));
}

static void cancel_queued(struct simulator *sim) {
    for (size_t i = sim->live_count; i-- > 0;)
        if (sim->live[i]->state == SIM_QUEUED)
            sim_finish(sim, sim->live[i]);
}

/* Replaces the waiting jobs: the first `urgent` shapes have a higher priority than all that runs.
 */
static void submit_urgent(struct simulator *sim, int urgent) {
    cancel_queued(sim);
    for (int i = 0; i < SHAPES; i++) {
        struct shape shape = numbered_shape(i);
        shape.priority = i < urgent ? 1 + i % 3 : 0;
        sim_submit(sim, shape, 0, NULL);
    }
}

/* With ages of up to a day, so that no two cost the same to stop. */
static void make_preemptible(struct simulator *sim, int one_in) {
    uint64_t seed = 1;
    for (size_t i = 0; i < sim->live_count; i++) {
        struct sim_job *job = sim->live[i];
        if (job->state != SIM_RUNNING)
            continue;
        job->shape.preemptible = sim_random(&seed, one_in) == 0;
        job->started_at =
            sim->now - sim_random(&seed, job->shape.time_limit ? job->shape.time_limit : DAY);
    }
}

static void limit_owners(struct simulator *sim, int most) {
    OWNED(drop_json)
    json_t *settings = json_pack("{s{si} si}", "owner_limits", "running", most, "min_run_time", 0);
    queue_settings_parse("default", settings, APPEND(sim->queues, sim->queue_count),
                         &(struct error){0});
}

static void report_preemption(struct simulator *sim) {
    make_preemptible(sim, 1);
    submit_urgent(sim, 0);
    report("full, all preemptible, none urgent", sim, 1, 1);
    submit_urgent(sim, 10);
    report("full, all preemptible, 10 urgent", sim, 1, 1);
    submit_urgent(sim, SHAPES);
    report("full, all preemptible, all urgent", sim, 1, 1);
    limit_owners(sim, 80);
    report("the same, with limits on owners", sim, 1, 1);
    queue_settings_clear(&sim->queues[--sim->queue_count]);
    make_preemptible(sim, 10);
    report("full, a tenth preemptible, all urgent", sim, 1, 1);
    sim_schedule(sim);
    report("the same, while all the victims stop", sim, 1, 1);
}

int main(void) {
    puts("| cluster | nodes | shapes | waiting | running | starts | victims | median pass |\n"
         "| --- | --- | --- | --- | --- | --- | --- | --- |");
    OWNED(sim_free) struct simulator *small = sim_new();
    add_nodes(small, 1);
    sim_submit(small, (struct shape){.demand.cpus = WHOLE}, 0, NULL);
    report("one node", small, 1, 1000);

    OWNED(sim_free) struct simulator *sim = sim_new();
    sim->head_limit = HEADS;
    add_nodes(sim, NODES);
    submit_each_shape(sim, 1);
    report("idle", sim, 1, 1);

    submit_each_shape(sim, HEADS);
    sim_schedule(sim);
    cancel_queued(sim);
    sim->now += 10 * MINUTE;
    submit_each_shape(sim, 1);
    report("full", sim, 1, 1);
    submit_each_shape(sim, HEADS - 1);
    report("full", sim, 1000, 1);
    report_preemption(sim);
    return 0;
}
