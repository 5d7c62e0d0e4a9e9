/* Every field of the spec that says what a node must have, through the fit test, the planner and
 * its explanations. A new field of that kind fails here until it has an example. */
#include "scenario.h"

#include "base/text.h"
#include "job/spec/table.h"
#include "queue/fit.h"

#define PROJECTS PYTHON ", 'abilities': ['projects']"
#define PYTHON "'tools': {'python': ['3.11.2']}"
#define GPU(members) "'gpus': [{'index': 0, " members "}]"

/* The node that lacks it has one CPU and one GPU; `node` is what one that has it has otherwise. */
static const struct example {
    const char *field, *job, *node;
    enum lack_kind lack;
    const char *named_as;
} examples[] = {
    {"cpus", "'cpus': 2", "'total': {'cpus': 2}", LACK_AMOUNT, "2 CPUs"},
    {"gpus", "'gpus': 2", "'gpus': [{'index': 0}, {'index': 1}]", LACK_AMOUNT, "2 GPUs"},
    {"memory", "'memory': 1024", "'total': {'cpus': 1, 'memory': 1024}", LACK_AMOUNT, "1 KiB"},
    {"custom", "'custom': {'seat': 1}", "'total': {'cpus': 1, 'custom': {'seat': 1}}", LACK_AMOUNT,
     "1 seat"},
    {"gpu_model", "'gpus': 1, 'gpu_model': 't4'", GPU("'model': 'Tesla T4'"), LACK_GPU_KIND, "t4"},
    {"gpu_memory", "'gpus': 1, 'gpu_memory': 1024", GPU("'memory': 1024"), LACK_GPU_KIND, "1 KiB"},
    {"node_selector", "'node_selector': {'zone': 'a'}", "'labels': {'zone': 'a'}", LACK_LABEL,
     "zone=a"},
    {"resume_from", "'resume_from': '00000000-0000-4000-8000-000000000000'",
     "'abilities': ['checkpoints']", LACK_CAPABILITY, "checkpoints"},
    {"checkpoint_interval", "'checkpoint_interval': 'none'", "'abilities': ['checkpoints']",
     LACK_CAPABILITY, "checkpoints"},
    {"stall_after", "'stall_after': 60", "'abilities': ['debugging']", LACK_CAPABILITY, "on_hang"},
    {"on_hang", "'on_hang': 'fail'", "'abilities': ['debugging']", LACK_CAPABILITY, "on_hang"},
    {"warn_signal", "'warn_signal': {'before': 1}", "'abilities': ['debugging']", LACK_CAPABILITY,
     "warn_signal"},
    {"metrics", "'metrics': {'a': '(1)'}", "'abilities': ['curves']", LACK_CAPABILITY, "metrics"},
    {"debug_hold", "'debug_hold': 1", "'abilities': ['debugging']", LACK_CAPABILITY, "debug_hold"},
    {"conda", "'runtime_env': {'conda': 'x'}", "'tools': {'conda': '24'}", LACK_CAPABILITY,
     "conda"},
    {"python", "'runtime_env': {'python': '3.11'}", PYTHON, LACK_CAPABILITY, "Python 3.11"},
    {"system_packages", "'runtime_env': {'python': '>=3.11', 'system_packages': true}", PYTHON,
     LACK_CAPABILITY, "Python >=3.11"},
    {"pip", "'runtime_env': {'pip': []}", PYTHON, LACK_CAPABILITY, "Python"},
    {"project", "'runtime_env': {'project': '.'}", PYTHON, LACK_CAPABILITY, "Python"},
    {"extras", "'runtime_env': {'project': '.', 'extras': ['x']}", PROJECTS, LACK_CAPABILITY,
     "extras"},
    {"groups", "'runtime_env': {'project': '.', 'groups': ['x']}", PROJECTS, LACK_CAPABILITY,
     "groups"},
    {"build_after", "'runtime_env': {'build_after': ['x']}", PROJECTS, LACK_CAPABILITY,
     "build_after"},
    {"script", "'runtime_env': {'script': 'x.py'}", PROJECTS, LACK_CAPABILITY, "script"},
    {"py_modules", "'runtime_env': {'py_modules': ['x']}", PYTHON, LACK_CAPABILITY, "Python"},
    {"mounts", "'mounts': {'a': 'cache:a'}", "'abilities': ['mounts']", LACK_CAPABILITY,
     "support for mounts"},
    {"sandbox", "'sandbox': true", "'abilities': ['sandbox']", LACK_CAPABILITY,
     "Node lacking has no support for sandboxes: Its worker is of an earlier release."},
    {"image", "'runtime_env': {'image': 'x', 'python': '3.9', 'pip': []}",
     "'abilities': ['images']", LACK_CAPABILITY, "support for images"},
};

/* By way of JSON and back, as an inventory travels from a worker to a server and to a pool. */
static const struct inventory *add_node_with(struct simulator *sim, const char *name,
                                             const char *members) {
    OWNED(drop_memory)
    char *text = xasprintf("'total': {'cpus': 1}, 'gpus': [{'index': 0}], %s", members);
    OWNED(drop_json) json_t *given = parse_members(text);
    OWNED(inventory_clear) struct inventory sent = {0};
    struct inventory received;
    assert_true(inventory_from_json(given, &sent, &(struct error){0}));
    OWNED(drop_json) json_t *json = inventory_to_json(&sent);
    assert_true(inventory_from_json(json, &received, &(struct error){0}));
    return sim_add_node(sim, name, received)->inventory;
}

static void check_example(const struct example *example) {
    OWNED(sim_free) struct simulator *sim = sim_new();
    const struct inventory *lacking = add_node_with(sim, "lacking", "'labels': {}");
    struct sim_job *job = submit(sim, example->job);
    OWNED(explanation_clear) struct explanation said = explain(sim, job);
    assert_int_equal(said.reason, WAIT_INFEASIBLE);
    assert_contains(said.message, example->named_as);

    const struct inventory *having = add_node_with(sim, "having", example->node);
    sim_schedule(sim);
    assert_fate(job, "having");

    /* As a pool reads it from GET /cluster. */
    OWNED(drop_json) json_t *json = demand_to_json(&job->shape.demand);
    OWNED(demand_clear) struct demand demand = {0};
    demand_from_json(json, &demand);
    assert_int_equal(fit_lack(&demand, NULL, lacking).kind, example->lack);
    assert_int_equal(fit_lack(&demand, NULL, having).kind, LACK_NOTHING);
}

static void test_every_field_of_the_demand_decides_where_a_job_runs(void **state) {
    (void)state;
    FOR_EACH_FIELD (field) {
        bool in_demand = field->in_shape - IN_SHAPE(demand) < sizeof(struct demand);
        if ((!in_demand && !field->needs) || field->in_shape == IN_SHAPE(demand.nodes))
            continue;
        size_t i = 0;
        while (i < COUNT_OF(examples) && !text_equal(examples[i].field, field->name))
            i++;
        if (i == COUNT_OF(examples))
            fail_msg("%s affects placement, and has no example.", field->name);
        else
            check_example(&examples[i]);
    }
}

static void test_a_node_that_is_large_enough_says_why_it_cannot(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node_with(sim, "able", "'abilities': ['images']");
    add_node_with(sim, "small", "'why_no_images': 'No umoci.'");
    add_node_with(sim, "large", "'total': {'cpus': 2}, 'why_no_images': 'No skopeo.'");
    OWNED(explanation_clear)
    struct explanation said = explain(sim, submit(sim, "'cpus': 2, 'runtime_env': {'image': 'x'}"));
    assert_contains(said.message, "Node large has no support for images: No skopeo.");
    assert_null(strstr(said.message, "umoci"));
}

static void test_a_node_with_conda_can_fetch_a_python(void **state) {
    (void)state;
    OWNED(sim_free) struct simulator *sim = sim_new();
    add_node_with(sim, "old", "'tools': {'conda': '2'}");
    add_node_with(sim, "conda", "'tools': {'conda': '2'}, 'abilities': ['projects']");
    struct sim_job *own = submit(sim, "'runtime_env': {'python': '3.9', 'system_packages': true}");
    struct sim_job *unheard_of = submit(sim, "'runtime_env': {'python': '3.99'}");
    OWNED(explanation_clear) struct explanation said = explain(sim, own);
    OWNED(explanation_clear) struct explanation also = explain(sim, unheard_of);
    assert_int_equal(said.reason, WAIT_INFEASIBLE);
    assert_int_equal(also.reason, WAIT_INFEASIBLE);

    add_node_with(sim, "having", PYTHON);
    struct sim_job *first = submit(sim, "'cpus': 1, 'runtime_env': {'python': '>=3.11'}");
    struct sim_job *second = submit(sim, "'cpus': 1, 'runtime_env': {'python': '>=3.11'}");
    sim_schedule(sim);
    assert_fate(first, "having");
    assert_fate(second, "conda");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_field_of_the_demand_decides_where_a_job_runs),
        cmocka_unit_test(test_a_node_that_is_large_enough_says_why_it_cannot),
        cmocka_unit_test(test_a_node_with_conda_can_fetch_a_python),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
