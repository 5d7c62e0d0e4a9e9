#include "worker/plan.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"
#include "base/uuid_text.h"
#include "job/ray.h"
#include "protocol/launch.h"
#include "worker/variables.h"

json_t *plan_describe(const struct node *node, const json_t *assignment, const char *folder) {
    const json_t *resources = json_object_get(json_object_get(assignment, "spec"), "resources");
    int64_t memory = json_get_integer(resources, "memory");
    int64_t limit = json_get_bool(resources, "enforce_memory") ? memory : 0;
    OWNED(drop_memory) char *unique = random_hex(5);
    return json_pack(
        "{s:I, s:I, s:s, s:o, s:o, s:I, s:I, s:o?, s:o, s:o?}", "run",
        json_get_integer(assignment, "run"), "revision", json_get_integer(assignment, "revision"),
        "boot_id", node->boot_id, "names", variables_naming(node, assignment), "cpus",
        json_thousandths(json_get_thousandths(resources, "cpus")), "memory", memory, "memory_limit",
        limit, "gpus", json_deep_copy(json_object_get(assignment, "gpus")), "temporary",
        json_sprintf("%s/job-%s", node->temporary, unique), "cgroup",
        node->cgroup && limit ? json_sprintf("%s/run-%s", node->cgroup, path_name(folder)) : NULL);
}

static bool find_account(const struct node *node, const json_t *assignment, struct account *out,
                         struct error *err) {
    const char *name = json_get_text(assignment, "account");
    if (!account_find(name ? name : node->options.run_as, out, err))
        return false;
    /* Running it as someone else would give it that account's files. */
    if (geteuid() != 0 && out->uid != geteuid())
        return fail(err, ERROR_INVALID,
                    "The job's token has the account %s, but this node's worker is not root and "
                    "can run jobs only as %s.",
                    out->name, node->account.name);
    return true;
}

static bool needs_setup(const json_t *spec) {
    const json_t *environment = json_object_get(spec, "runtime_env");
    return spec_has_own_ray(spec) || json_get_text(spec, "launcher") ||
           json_array_size(json_object_get(spec, "after")) > 0 ||
           json_object_size(environment) > (json_object_get(environment, "env_vars") ? 1 : 0);
}

static bool make_cache(const char *path, const struct account *account, struct error *err) {
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) ||
        (account->uid != geteuid() && lchown(path, account->uid, account->gid) != 0)) {
        error_set_errno(err, "The node cannot make the folder %s", path);
        err->kind = ERROR_INTERNAL;
        return false;
    }
    return true;
}

static bool add_setup(const struct node *node, const json_t *assignment,
                      const struct account *account, json_t *inherited, json_t *plan,
                      struct error *err) {
    OWNED(drop_memory) char *cache = path_join(node->home.cache, account->name);
    if (!make_cache(cache, account, err))
        return false;
    const char *folder = json_get_text(plan, "folder");
    const struct worker_options *options = &node->options;
    json_t *variables = json_object_get(plan, "variables");
    json_t *request = json_object();
    const char *copied[] = {"token", "run", "owner"};
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        json_object_set(request, copied[i], json_object_get(assignment, copied[i]));
    json_object_set(request, "spec", json_object_get(plan, "spec"));
    json_object_set(request, "secrets", json_object_get(plan, "secrets"));
    json_object_set(request, "url", json_object_get(variables, "JOBSUBMIT_SERVERS"));
    json_object_set(request, "input_dir", json_object_get(variables, "JOBSUBMIT_INPUT_DIR"));
    json_object_set(request, "inherited", inherited);
    json_object_set(request, "variables", variables);
    json_object_set_new(request, "ca_file", json_text(node->ca_file));
    json_object_set_new(request, "work_dir", json_sprintf("%s/" RUN_WORK, folder));
    json_object_set_new(request, "scratch_dir", json_sprintf("%s/" RUN_SCRATCH, folder));
    json_object_set_new(request, "cache_dir", json_text(cache));
    json_object_set_new(request, "package_cache_size", json_integer(options->package_cache_size));
    json_object_set_new(request, "environment_cache_size",
                        json_integer(options->environment_cache_size));
    json_object_set_new(request, "tools", tools_to_json(&node->tools, &node->inventory, account));
    json_object_set_new(plan, "setup", request);
    return true;
}

static json_t *own_variables(const struct node *node, const json_t *assignment, json_t *inherited) {
    json_t *variables = variables_naming(node, assignment);
    json_object_update(variables, inherited);
    /* libcurl loads GnuTLS for protocols that we never speak, and starting it takes 2 ms. */
    json_object_set_new(variables, "GNUTLS_NO_IMPLICIT_INIT", json_string("1"));
    return variables;
}

static json_t *entrypoint_of(const struct node *node, const json_t *spec) {
    json_t *entrypoint = json_object_get(spec, "entrypoint");
    if (json_is_array(entrypoint))
        return json_incref(entrypoint);
    /* After "--", even a line that begins with a dash is a command. */
    return json_pack("[s, s, s, O]", node->shell, "-c", "--", entrypoint);
}

static json_t *argv_of(const struct node *node, const json_t *spec) {
    json_t *entrypoint = entrypoint_of(node, spec);
    const char *launcher = json_get_text(spec, "launcher");
    if (!launcher)
        return entrypoint;
    OWNED(drop_memory) char *program = program_beside("jobsubmit-launch");
    json_t *argv = json_pack("[o, s]", json_text(program), launcher);
    json_array_extend(argv, entrypoint);
    json_decref(entrypoint);
    return argv;
}

bool plan_make(const struct node *node, const json_t *assignment, const json_t *start,
               const char *folder, const char *url, json_t **out, struct error *err) {
    OWNED(account_clear) struct account account = {0};
    if (!find_account(node, assignment, &account, err))
        return false;
    const char *checkpoint_name = json_get_text(assignment, "checkpoint");
    if (!uuid_text_parse(checkpoint_name, &(struct uuid_text){0}))
        return fail(err, ERROR_INVALID, "The server gave the job no checkpoint folder.");
    OWNED(drop_memory) char *checkpoint = path_join(node->home.checkpoints, checkpoint_name);
    /* Jobs replace their files by renaming, for which the folder must be theirs. */
    OWNED(drop_memory)
    char *results = account.uid == geteuid() ? xstrdup(folder) : path_join(folder, RUN_RESULTS);
    struct job_places places = {url, folder, results, json_get_text(start, "temporary"),
                                checkpoint};
    OWNED(drop_json) json_t *inherited = variables_of_account(node, &account);
    json_t *spec = json_object_get(assignment, "spec");
    json_t *secrets = json_object_get(assignment, "secrets");
    OWNED(drop_json)
    json_t *plan = json_pack(
        "{s:I, s:I, s:s, s:s, s:s, s:s, s:s, s:s, s:s?, s:o, s:o, s:o, s:o, s:O, s:o}", "run",
        json_get_integer(assignment, "run"), "rank", json_get_integer(assignment, "rank"), "node",
        node->name, "address", node->address, "folder", folder, "results", results, "temporary",
        places.temporary, "checkpoint", checkpoint, "cgroup", json_get_text(start, "cgroup"),
        "account", account_to_json(&account), "argv", argv_of(node, spec), "variables",
        variables_of_job(node, assignment, inherited, &places), "own_variables",
        own_variables(node, assignment, inherited), "spec", spec, "secrets",
        json_is_object(secrets) ? json_incref(secrets) : json_object());
    if (!plan)
        return fail(err, ERROR_INVALID, "The worker does not understand the job's spec.");
    if (needs_setup(spec) && !add_setup(node, assignment, &account, inherited, plan, err))
        return false;
    *out = TAKE(plan);
    return true;
}
