/* Utilisation and waits under plan(), strict first-come-first-served and greedy first fit, on the
 * same seeded GPU workload. docs/scheduling.md describes the workload and gives the results. */
#include <math.h>

#include "queue/room.h"
#include "simulator.h"

enum { NODES = 16, GPUS_PER_NODE = 8, OWNERS = 6, SEEDS = 3 };
#define ARRIVALS_LAST (7 * DAY)
#define WARM_UP DAY
#define SHORTEST (5 * MINUTE)
#define LONGEST (8 * HOUR)

static const int64_t sizes[] = {WHOLE / 2, WHOLE, 2 * WHOLE, 4 * WHOLE, 8 * WHOLE};

struct workload {
    const char *name;
    double load;
    int percent[COUNT_OF(sizes)];
};

struct waits {
    int64_t *values;
    size_t count;
};

struct result {
    double utilisation;
    struct waits small, large;
};

static double uniform(uint64_t *seed) {
    return (double)(sim_random(seed, 1 << 30) + 1) / (1 << 30);
}

static void submit_next(struct simulator *sim, uint64_t *seed, const struct workload *workload,
                        bool with_limits) {
    size_t size = 0;
    for (int64_t draw = sim_random(seed, 100); draw >= workload->percent[size]; size++)
        draw -= workload->percent[size];
    int64_t gpus = sizes[size];
    int64_t duration = (int64_t)(SHORTEST * pow((double)LONGEST / SHORTEST, uniform(seed)));
    int64_t limit =
        ((int64_t)((double)duration * (1 + uniform(seed))) / (15 * MINUTE) + 1) * 15 * MINUTE;
    struct shape shape = {.demand = {.gpus = gpus, .cpus = gpus * SIM_PICK(seed, 4, 8)},
                          .time_limit = with_limits ? limit : 0};
    shape.owner = xasprintf("owner%d", (int)sim_random(seed, OWNERS));
    sim_submit(sim, shape, duration, NULL);
}

static void first_fit(struct simulator *sim, bool strict) {
    struct room rooms[NODES];
    for (size_t i = 0; i < NODES; i++)
        room_open(&rooms[i], sim->nodes[i].inventory);
    for (size_t i = 0; i < sim->live_count; i++) {
        const struct sim_job *job = sim->live[i];
        if (job->state == SIM_RUNNING)
            room_take(&rooms[job->placements->node], &job->shape.demand, job->placements->gpus);
    }
    const uint64_t all = (1 << GPUS_PER_NODE) - 1;
    for (size_t i = 0; i < sim->live_count; i++) {
        struct sim_job *job = sim->live[i];
        const struct demand *demand = &job->shape.demand;
        for (size_t node = 0; node < NODES && job->state == SIM_QUEUED; node++)
            if (room_fits(&rooms[node], demand, all)) {
                struct placement placement = {node, room_pick_gpus(&rooms[node], demand, all)};
                room_take(&rooms[node], demand, placement.gpus);
                sim_start(sim, job, &placement);
            }
        if (strict && job->state == SIM_QUEUED)
            break;
    }
    for (size_t i = 0; i < NODES; i++)
        room_close(&rooms[i]);
}

static void first_come_first_served(struct simulator *sim) {
    first_fit(sim, true);
}

static void greedy(struct simulator *sim) {
    first_fit(sim, false);
}

/* Utilisation is taken while jobs still arrive: draining the queue would level all policies. */
static void measure(const struct simulator *sim, int64_t from, int64_t to, struct result *result) {
    for (size_t i = 0; i < sim->job_count; i++) {
        const struct sim_job *job = sim->jobs[i];
        int64_t overlap = min_i64(job->finished_at, to) - max_i64(job->started_at, from);
        result->utilisation += (double)max_i64(overlap, 0) * (double)job->shape.demand.gpus /
                               WHOLE / (NODES * GPUS_PER_NODE) / (double)(to - from) / SEEDS;
        struct waits *waits =
            job->shape.demand.gpus == GPUS_PER_NODE * WHOLE ? &result->large : &result->small;
        *APPEND(waits->values, waits->count) = job->started_at - job->submitted_at;
    }
}

static void simulate(uint64_t seed, void (*policy)(struct simulator *),
                     const struct workload *workload, bool with_limits, struct result *result) {
    OWNED(sim_free) struct simulator *sim = sim_new();
    sim->schedule = policy;
    for (int i = 0; i < NODES; i++) {
        OWNED(drop_memory) char *name = xasprintf("gpu-%d", i);
        struct inventory inventory = {.cpus = 64 * WHOLE};
        sim_add_gpus(&inventory, GPUS_PER_NODE, "A100", 80 * GIB, false);
        sim_add_node(sim, name, inventory);
    }
    double mean_duration = (LONGEST - SHORTEST) / log((double)LONGEST / SHORTEST);
    double mean_gpus = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        mean_gpus += (double)sizes[i] / WHOLE * workload->percent[i] / 100;
    double mean_gap = mean_gpus * mean_duration / (NODES * GPUS_PER_NODE * workload->load);
    int64_t begin = sim->now;
    for (int64_t arrival = begin; arrival < begin + ARRIVALS_LAST;
         arrival += (int64_t)(-mean_gap * log(uniform(&seed)))) {
        while (sim->now < arrival)
            sim_step(sim, arrival);
        submit_next(sim, &seed, workload, with_limits);
        sim_schedule(sim);
    }
    while (sim_step(sim, INT64_MAX))
        continue;
    measure(sim, begin + WARM_UP, begin + ARRIVALS_LAST, result);
}

static void print_waits(struct waits *waits) {
    double sum = 0;
    int64_t longest = 0;
    for (size_t i = 0; i < waits->count; i++) {
        sum += (double)waits->values[i];
        longest = max_i64(longest, waits->values[i]);
    }
    printf(" %.1f h | %.1f h |", sum / (double)waits->count / HOUR, (double)longest / HOUR);
    free(waits->values);
}

int main(void) {
    static const struct {
        const char *name;
        void (*schedule)(struct simulator *);
        bool with_limits;
    } policies[] = {{"jobsubmit, with time limits", NULL, true},
                    {"jobsubmit, no time limits", NULL, false},
                    {"greedy first fit", greedy, false},
                    {"first come, first served", first_come_first_served, false}};
    static const struct workload workloads[] = {{"mixed, 80%", 0.8, {10, 45, 20, 15, 10}},
                                                {"mixed, 95%", 0.95, {10, 45, 20, 15, 10}},
                                                {"mixed, 110%", 1.1, {10, 45, 20, 15, 10}},
                                                {"small, 110%", 1.1, {0, 79, 20, 0, 1}}};
    puts("| workload | policy | GPU use | smaller jobs: mean wait | longest | 8 GPUs: mean wait | "
         "longest |\n"
         "| --- | --- | --- | --- | --- | --- | --- |");
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        for (size_t j = 0; j < COUNT_OF(policies); j++) {
            struct result result = {0};
            for (uint64_t seed = 1; seed <= SEEDS; seed++)
                simulate(seed, policies[j].schedule, &workloads[i], policies[j].with_limits,
                         &result);
            printf("| %s | %s | %.1f%% |", workloads[i].name, policies[j].name,
                   result.utilisation * 100);
            print_waits(&result.small);
            print_waits(&result.large);
            putchar('\n');
        }
    return 0;
}
