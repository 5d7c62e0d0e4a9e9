/* Placement, order, reservations and deadlocks, one rule at a time. */
#include "scenario.h"

#include "base/text.h"

static void test_best_fit_and_cpu_jobs_keep_off_gpu_nodes(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "gpu", 2, 1);
    add_node(sim, "large", 4, 0);
    add_node(sim, "small", 3, 0);
    assert_fate(submit(sim, "'cpus': 2"), "small");
    assert_fate(submit(sim, "'cpus': 4"), "large");
    assert_fate(submit(sim, "'cpus': 2"), "gpu");
    assert_fate(submit(sim, "'cpus': 0.75"), "small");
    assert_fate(submit(sim, "'cpus': 0.5"), "resources");
    assert_fate(submit(sim, "'cpus': 0"), "large");
}

static void test_a_warm_cache_breaks_only_ties(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "cold", 4, 0);
    struct snapshot_node *warm = add_node(sim, "warm", 4, 0);
    warm->warm = (int64_t[]){7};
    warm->warm_count = 1;
    struct sim_job *job = submit(sim, "'cpus': 1, 'cache_key': 7");
    assert_fate(job, "warm");
    finish(sim, job);
    assert_fate(submit(sim, "'cpus': 1"), "cold");
    assert_fate(submit(sim, "'cpus': 1, 'cache_key': 7"), "cold");
}

static void test_two_free_halves_are_not_a_gpu(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 8, 2);
    struct sim_job *halves[4];
    for (int i = 0; i < 4; i++) {
        halves[i] = submit(sim, "'gpus': 0.5");
        assert_int_equal(halves[i]->placements->gpus, 1 << i / 2);
    }
    finish(sim, halves[0]);
    finish(sim, halves[2]);
    assert_fate(submit(sim, "'gpus': 0.75"), "resources");
    assert_fate(submit(sim, "'gpus': 1"), "resources");
}

static void test_kinds_of_gpu(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    struct inventory *inventory = inventory_of(add_node(sim, "a", 8, 2));
    sim_add_gpus(inventory, 1, "Tesla T4", 16 * GIB, false);
    sim_add_gpus(inventory, 2, "H100 MIG 1g.10gb", 10 * GIB, true);
    assert_fate(submit(sim, "'gpus': 4"), "infeasible");
    assert_int_equal(submit(sim, "'gpus': 1")->placements->gpus, 8);
    assert_int_equal(submit(sim, "'gpus': 1, 'gpu_memory': 20000000000")->placements->gpus, 1);
    assert_int_equal(submit(sim, "'gpus': 1, 'gpu_model': 'a100'")->placements->gpus, 2);
    assert_fate(submit(sim, "'gpus': 2"), "resources");
}

static void test_labels_tools_and_custom_resources(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    strings_add(&inventory_of(add_node(sim, "python", 8, 0))->pythons, "3.11.2");
    inventory_of(add_node(sim, "conda", 8, 0))->conda = xstrdup("micromamba 2.0");
    struct inventory *licensed = inventory_of(add_node(sim, "licensed", 8, 0));
    *APPEND(licensed->custom.items, licensed->custom.count) =
        (struct named_amount){xstrdup("seat"), WHOLE};
    add_node(sim, "private", 1, 0);
    set_queue(sim, "'node_selector': {'name': {'not': 'private'}}");
    assert_fate(submit(sim, "'runtime_env': {'conda': 'base'}"), "conda");
    assert_fate(submit(sim, "'runtime_env': {'python': '3.11'}"), "python");
    assert_fate(submit(sim, "'runtime_env': {'python': '3.1'}"), "infeasible");
    assert_fate(submit(sim, "'custom': {'seat': 1}"), "licensed");
    assert_fate(submit(sim, "'custom': {'seat': 0.5}"), "resources");
    assert_fate(submit(sim, "'node_selector': {'name': ['x', 'conda'], 'zone': {'not': 'a'}}"),
                "conda");
    assert_fate(submit(sim, "'node_selector': {'name': 'private'}"), "infeasible");
}

/* Ends the one running job after a minute, `count` times; gives the first letter of each
 * successor's share key or owner. */
static char *serve(struct simulator *sim, int count) {
    struct buffer order = {0};
    for (int i = 0; i <= count; i++) {
        struct sim_job **job = sim->live;
        while ((*job)->state != SIM_RUNNING)
            job++;
        if (i)
            buffer_add_byte(
                &order, *((*job)->shape.share_key ? (*job)->shape.share_key : (*job)->shape.owner));
        sim->now += MINUTE;
        if (i < count)
            finish(sim, *job);
    }
    return buffer_take(&order);
}

static void submit_many(struct simulator *sim, int count, const char *members) {
    while (count--)
        submit(sim, members);
}

static void test_priority_then_share_then_key_then_arrival(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    sim->head_limit = 1;
    add_node(sim, "a", 1, 0);
    submit_many(sim, 4, "'cpus': 1, 'owner': 'web', 'share_key': 'x'");
    submit_many(sim, 2, "'cpus': 1, 'owner': 'web', 'share_key': 'y'");
    submit(sim, "'cpus': 1, 'owner': 'ada'");
    submit(sim, "'cpus': 1, 'owner': 'web', 'share_key': 'urgent', 'priority': 1");
    OWNED(drop_memory) char *order = serve(sim, 7);
    assert_string_equal(order, "uayxyxx");
}

static void test_weights_divide_one_slot_over_time(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 1, 0);
    set_queue(sim, "'weights': {'ada': 3}");
    submit_many(sim, 40, "'cpus': 1, 'owner': 'bob'");
    submit_many(sim, 40, "'cpus': 1, 'owner': 'ada'");
    OWNED(drop_memory) char *order = serve(sim, 40);
    int turns = 0;
    for (const char *letter = order; *letter; letter++)
        turns += *letter == 'a';
    assert_in_range(turns, 29, 31);
}

static void test_shares_go_by_the_dominant_resource(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 12, 4)->state = NODE_DRAINING;
    submit_many(sim, 12, "'cpus': 1, 'owner': 'cpu'");
    submit_many(sim, 4, "'cpus': 1, 'gpus': 1, 'owner': 'gpu'");
    sim->nodes->state = NODE_ONLINE;
    sim_schedule(sim);
    assert_fate(sim->jobs[8], "a"); /* Three quarters each. */
    assert_fate(sim->jobs[14], "a");
    assert_fate(sim->jobs[15], "resources");
}

static void test_recent_use_fades_and_survives_a_change_of_leader(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 1, 0);
    struct sim_job *long_run = submit(sim, "'cpus': 1, 'owner': 'ada'");
    sim->now += 5 * HOUR;
    finish(sim, long_run);
    submit_many(sim, 200, "'cpus': 1, 'owner': 'bob'");
    submit(sim, "'cpus': 1, 'owner': 'ada'");
    OWNED(drop_json) json_t *stored = plan_memory_to_json(sim->memory);
    plan_memory_free(sim->memory);
    sim->memory = plan_memory_from_json(stored);
    OWNED(drop_json) json_t *again = plan_memory_to_json(sim->memory);
    assert_true(json_equal(stored, again));
    OWNED(drop_memory) char *order = serve(sim, 70);
    assert_in_range(strcspn(order, "a"), 55, 60); /* One half-life. */
}

static void test_rule_a_room_for_both(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 8, 4);
    struct sim_job *first = submit(sim, "'cpus': 1, 'gpus': 1");
    struct sim_job *big = submit(sim, "'cpus': 5, 'gpus': 4");
    assert_fate(submit(sim, "'gpus': 1"), "priority");
    assert_fate(submit(sim, "'cpus': 2"), "a");
    assert_fate(submit(sim, "'cpus': 2"), "priority");
    finish(sim, first);
    assert_fate(big, "a");
}

static void test_rule_b_ends_in_time(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 4, 0);
    submit(sim, "'cpus': 1, 'time_limit': 3600");
    assert_fate(submit(sim, "'cpus': 4"), "resources");
    assert_fate(submit(sim, "'cpus': 1, 'time_limit': 3600, 'stop_grace': 10"), "priority");
    struct sim_job *slow_to_prepare = submit(sim, "'cpus': 1, 'time_limit': 3600");
    assert_fate(slow_to_prepare, "a");
    slow_to_prepare->started_at = sim->now += MINUTE;
    assert_fate(submit(sim, "'cpus': 1, 'time_limit': 3600"), "priority");
}

static void test_rule_c_children_of_a_parent_in_the_way(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 4, 0);
    struct sim_job *driver = submit(sim, "'cpus': 0");
    struct sim_job *parents[] = {submit(sim, "'cpus': 1"), submit(sim, "'cpus': 1")};
    assert_fate(submit(sim, "'cpus': 3"), "resources");
    assert_fate(submit_child(sim, driver, "'cpus': 2"), "priority");
    /* Either parent alone would leave room; together they do not. */
    struct sim_job *child = submit_child(sim, parents[0], "'cpus': 2");
    submit_child(sim, parents[1], "'cpus': 2");
    assert_fate(child, "a");
}

static void test_a_chain_of_children_does_not_pass_for_ever(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 2, 0);
    struct sim_job *first = submit(sim, "'cpus': 1");
    struct sim_job *big = submit(sim, "'cpus': 2");
    struct sim_job *second = submit_child(sim, first, "'cpus': 1");
    finish(sim, first);
    assert_fate(submit_child(sim, second, "'cpus': 1"), "priority");
    finish(sim, second);
    assert_fate(big, "a");
}

static void test_a_job_that_can_never_run_reserves_nothing(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 3, 0);
    struct sim_job *parent = submit(sim, "'cpus': 1");
    assert_fate(submit(sim, "'cpus': 100"), "infeasible");
    assert_fate(submit_child(sim, parent, "'cpus': 3"), "held_by_parent");
    assert_fate(submit(sim, "'cpus': 2"), "a");
}

static void test_in_a_large_cluster_a_reservation_finds_the_nearest_node(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    for (int i = 0; i < 300; i++) {
        OWNED(drop_memory) char *name = xasprintf("n%d", i);
        add_node(sim, name, 1, 0);
        struct shape shape = {.demand.cpus = WHOLE, .time_limit = i == 290 ? HOUR : DAY};
        sim_start(sim, sim_submit(sim, shape, 0, NULL), &(struct placement){.node = i});
    }
    int64_t soonest = sim->now + HOUR;
    const struct sim_job *job = submit(sim, "'cpus': 1");
    for (int pass = 0; pass < 5; pass++)
        sim_step(sim, sim->now + 1);
    OWNED(explanation_clear) struct explanation explanation = explain(sim, job);
    assert_int_equal(explanation.estimated_start, soonest);
}

static void test_a_quota_is_kept_for_the_first_in_line(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 16, 0);
    set_queue(sim, "'owner_limits': {'cpus': 4}");
    struct sim_job *first = submit(sim, "'cpus': 1"), *big = submit(sim, "'cpus': 4");
    assert_fate(big, "quota");
    assert_fate(submit(sim, "'cpus': 1"), "priority");
    assert_fate(submit(sim, "'cpus': 4, 'owner': 'other'"), "a");
    finish(sim, first);
    assert_fate(big, "a");
}

static void test_a_gang_starts_whole_or_not_at_all(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 2, 0);
    add_node(sim, "b", 2, 0);
    struct sim_job *first = submit(sim, "'cpus': 1"), *gang = submit(sim, "'cpus': 2, 'nodes': 2");
    assert_fate(submit(sim, "'nodes': 3"), "infeasible");
    assert_fate(gang, "resources");
    assert_fate(submit(sim, "'cpus': 1"), "priority");
    finish(sim, first);
    assert_int_equal(gang->placements[0].node + gang->placements[1].node, 1);
}

static void test_deadlock_needs_evidence_against_every_holder(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 2, 0);
    struct sim_job *parents[] = {submit(sim, "'cpus': 1"), submit(sim, "'cpus': 1")};
    struct sim_job *child = submit_child(sim, parents[0], "'cpus': 1, 'on_unschedulable': 'fail'");
    struct sim_job *newest = submit_child(sim, parents[1], "'cpus': 1, 'on_unschedulable': 'fail'");
    block(sim, parents[0]);
    assert_fate(child, "resources");
    assert_int_equal(sim->plan->doomed_job, 0);
    block(sim, parents[1]);
    assert_fate(child, "deadlock");
    assert_fate(submit(sim, "'cpus': 1"), "deadlock");
    assert_int_equal(sim->plan->doomed_job, newest->key);
    sim_finish(sim, newest);
    sim_schedule(sim);
    assert_int_equal(sim->plan->doomed_job, 0);
}

static void test_deadlock_beyond_the_known_heads_and_through_a_quota(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    sim->head_limit = 1;
    add_node(sim, "a", 8, 0);
    set_queue(sim, "'owner_limits': {'running': 1}");
    struct sim_job *parent = submit(sim, "'cpus': 1"),
                   *child = submit_child(sim, parent, "'cpus': 1");
    submit_child(sim, parent, "'cpus': 1");
    assert_fate(child, "held_by_parent");
    block(sim, parent);
    assert_fate(child, "deadlock");
    *APPEND(parent->children, parent->child_count) = -1; /* As if held: it is in no group. */
    sim_schedule(sim);
    assert_fate(child, "held_by_parent");
}

static void test_a_shapes_id_is_fixed(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    int64_t id = submit(sim, "'cpus': 1, 'custom': {'a': 1, 'b': 2}")->group_id;
    assert_int_equal(id, submit(sim, "'custom': {'b': 2, 'a': 1}, 'cpus': 1")->group_id);
    assert_int_not_equal(id, submit(sim, "'cpus': 1, 'custom': {'a': 2, 'b': 1}")->group_id);
    assert_int_equal(id, 0x75a1285331728f35); /* It is stored with every job. */
}

/* Jobs that an earlier release stored have other ids for the same shapes. */
static void test_equal_shapes_with_two_ids_start_in_order_of_arrival(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node(sim, "a", 2, 0);
    struct sim_job *running = submit(sim, "'cpus': 2");
    static const bool is_old[] = {true, true, false, true, false, false, true, false};
    for (size_t i = 0; i < COUNT_OF(is_old); i++)
        sim_submit(sim, (struct shape){.demand.cpus = 2 * WHOLE}, 0, NULL)->group_id ^= is_old[i];
    sim_schedule(sim);
    assert_int_equal(sim->snapshot.group_count, 2);
    for (size_t next = 1; next < sim->job_count; next++) {
        for (size_t i = next; i < sim->job_count; i++) {
            OWNED(explanation_clear) struct explanation said = explain(sim, sim->jobs[i]);
            assert_int_equal(said.reason, WAIT_RESOURCES);
            assert_int_equal(said.position, i - next + 1);
        }
        finish(sim, running);
        assert_fate(running = sim->jobs[next], "a");
    }
}

/* With room for several at once, and only the first job of each id known to a pass. */
static void test_equal_shapes_with_two_ids_keep_their_order_beyond_the_heads(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    sim->head_limit = 1;
    add_node(sim, "a", 3, 0);
    for (int i = 0; i < 6; i++)
        sim_submit(sim, (struct shape){.demand.cpus = WHOLE}, 0, NULL)->group_id ^= i < 3;
    sim_schedule(sim);
    for (int i = 0; i < 6; i++)
        assert_fate(sim->jobs[i], i < 3 ? "a" : "resources");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_best_fit_and_cpu_jobs_keep_off_gpu_nodes),
        cmocka_unit_test(test_a_warm_cache_breaks_only_ties),
        cmocka_unit_test(test_two_free_halves_are_not_a_gpu),
        cmocka_unit_test(test_kinds_of_gpu),
        cmocka_unit_test(test_labels_tools_and_custom_resources),
        cmocka_unit_test(test_priority_then_share_then_key_then_arrival),
        cmocka_unit_test(test_weights_divide_one_slot_over_time),
        cmocka_unit_test(test_shares_go_by_the_dominant_resource),
        cmocka_unit_test(test_recent_use_fades_and_survives_a_change_of_leader),
        cmocka_unit_test(test_rule_a_room_for_both),
        cmocka_unit_test(test_rule_b_ends_in_time),
        cmocka_unit_test(test_rule_c_children_of_a_parent_in_the_way),
        cmocka_unit_test(test_a_chain_of_children_does_not_pass_for_ever),
        cmocka_unit_test(test_a_job_that_can_never_run_reserves_nothing),
        cmocka_unit_test(test_in_a_large_cluster_a_reservation_finds_the_nearest_node),
        cmocka_unit_test(test_a_quota_is_kept_for_the_first_in_line),
        cmocka_unit_test(test_a_gang_starts_whole_or_not_at_all),
        cmocka_unit_test(test_deadlock_needs_evidence_against_every_holder),
        cmocka_unit_test(test_deadlock_beyond_the_known_heads_and_through_a_quota),
        cmocka_unit_test(test_a_shapes_id_is_fixed),
        cmocka_unit_test(test_equal_shapes_with_two_ids_start_in_order_of_arrival),
        cmocka_unit_test(test_equal_shapes_with_two_ids_keep_their_order_beyond_the_heads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
