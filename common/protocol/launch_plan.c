#include "protocol/launch_plan.h"

/* clang-format off */
const struct message_type run_account_message = {MESSAGE(run_account,
    {FIELD(run_account, name), FIELD_TEXT, REQUIRED},
    {FIELD(run_account, uid), FIELD_INTEGER, REQUIRED},
    {FIELD(run_account, gid), FIELD_INTEGER, REQUIRED},
    {FIELD(run_account, groups), FIELD_INTEGERS, REQUIRED})};

const struct message_type launch_plan_message = {MESSAGE(launch_plan,
    {FIELD(launch_plan, run), FIELD_INTEGER, REQUIRED},
    {FIELD(launch_plan, rank), FIELD_INTEGER, REQUIRED},
    {FIELD(launch_plan, node), FIELD_TEXT, REQUIRED},
    {FIELD(launch_plan, address), FIELD_TEXT, REQUIRED},
    {FIELD(launch_plan, folder), FIELD_TEXT, REQUIRED},
    {FIELD(launch_plan, temporary), FIELD_TEXT, REQUIRED},
    {FIELD(launch_plan, checkpoint), FIELD_TEXT, REQUIRED},
    {FIELD(launch_plan, checkpoint_state), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(launch_plan, checkpoint_history), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(launch_plan, may_hold), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(launch_plan, results), FIELD_TEXT, REQUIRED},
    {FIELD(launch_plan, cgroup), FIELD_TEXT, OPTIONAL},
    {FIELD(launch_plan, py_spy), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(launch_plan, python_package), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(launch_plan, account), FIELD_MESSAGE, OPTIONAL, &run_account_message},
    {FIELD(launch_plan, argv), FIELD_STRINGS, REQUIRED},
    {FIELD(launch_plan, spec), FIELD_SPEC, REQUIRED},
    {FIELD(launch_plan, variables), FIELD_MAP, REQUIRED},
    {FIELD(launch_plan, secrets), FIELD_MAP, REQUIRED},
    {FIELD(launch_plan, setup), FIELD_MESSAGE, OPTIONAL, &setup_request_message},
    {FIELD(launch_plan, walls), FIELD_MESSAGE, OMIT_EMPTY, &walls_plan_message},
    {FIELD_AS(launch_plan, setup_variables, "own_variables"), FIELD_MAP, REQUIRED},
    {FIELD(launch_plan, node_memory), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(launch_plan, gpu_memory), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(launch_plan, max_log), FIELD_INTEGER, REQUIRED},
    {FIELD(launch_plan, warn_after), FIELD_THOUSANDTHS, REQUIRED},
    {FIELD(launch_plan, node_timeout), FIELD_THOUSANDTHS, REQUIRED},
    {FIELD(launch_plan, record_offset), FIELD_INTEGER, REQUIRED})};
/* clang-format on */

int64_t launch_plan_memory_limit(const struct launch_plan *launch_plan) {
    const struct resources *resources = &launch_plan->spec.resources;
    return resources->enforce_memory ? resources->memory : 0;
}
