#include "worker/runs/launch_plan_builder.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"
#include "base/uuid_text.h"
#include "protocol/checkpoint_messages.h"
#include "protocol/launch.h"
#include "protocol/store_wait.h"
#include "worker/runs/mount_plan_builder.h"
#include "worker/runs/variables.h"
#include "worker/runs/walls_plan_builder.h"

static bool find_account(const struct node *node, const char *name, struct account *out,
                         struct error *err) {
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

/* By the keys that were given, so that a new field of runtime_env cannot be forgotten here. */
static bool needs_setup(const struct job_spec *spec) {
    size_t given = json_object_size(json_object_get(spec->accepted, "runtime_env"));
    return job_spec_has_own_ray(spec) || spec->launcher || spec->after.count > 0 ||
           spec->mounts.count > 0 ||
           given > (size_t) !!spec->runtime_env.env_vars + !!spec->runtime_env.image;
}

/* Inside walls, owners who share an account share no cache. */
static char *cache_of(const struct node *node, const struct account *account, const char *owner,
                      bool has_walls) {
    return has_walls ? xasprintf("%s/%s+%s", node->state_dir.cache, account->name, owner)
                     : path_join(node->state_dir.cache, account->name);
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

static bool add_setup(const struct node *node, const struct assignment *assignment,
                      const struct account *account, json_t *inherited,
                      struct launch_plan *launch_plan, struct error *err) {
    json_t *variables = launch_plan->variables;
    bool has_walls = launch_plan->walls, has_image = launch_plan->spec.runtime_env.image;
    launch_plan->setup = NEW(
        setup_request,
        .server = {xstrdup(json_get_text(variables, "JOBSUBMIT_SERVERS")),
                   xstrdup(assignment->token), xstrdup(node->ca_file)},
        .run = assignment->run, .owner = xstrdup(assignment->owner),
        .secrets = json_incref(launch_plan->secrets), .inherited = json_incref(inherited),
        .variables = json_incref(variables), .work_dir = path_join(launch_plan->folder, RUN_WORK),
        .scratch_dir = path_join(launch_plan->folder, RUN_SCRATCH),
        .cache_dir = cache_of(node, account, assignment->owner, has_walls),
        .live_mark =
            has_walls ? path_join(node->state_dir.live, path_name(launch_plan->folder)) : NULL,
        .image_plan = has_image ? image_plan_build(node, account) : NULL,
        .input_dir = xstrdup(json_get_text(variables, "JOBSUBMIT_INPUT_DIR")),
        .package_cache_size = node->options.package_cache_size,
        .environment_cache_size = node->options.environment_cache_size,
        /* Without root, an overlay cannot rename a folder. */
        .may_overlay = geteuid() == 0 && !node->options.copy_working_dirs,
        .tools = has_image ? NEW(setup_tools, .uv = NULL)
                           : tools_for_setup(&node->tools, &node->inventory, account));
    return job_spec_decode(launch_plan->spec.accepted, &launch_plan->setup->spec, err) &&
           make_cache(launch_plan->setup->cache_dir, account, err) &&
           mount_plan_build(node, account, launch_plan, err);
}

static json_t *setup_variables(const struct node *node, const struct assignment *assignment,
                               json_t *inherited) {
    json_t *variables = variables_identifying(node, assignment);
    json_object_update(variables, inherited);
    json_object_set_new(variables, STORE_WAIT_VARIABLE, json_text(node->state_dir.store_wait));
    /* libcurl loads GnuTLS for protocols that we never speak, and starting it takes 2 ms. */
    json_object_set_new(variables, "GNUTLS_NO_IMPLICIT_INIT", json_string("1"));
    return variables;
}

static struct strings argv_of(const struct node *node, const struct job_spec *spec) {
    struct strings argv = {0};
    if (spec->launcher) {
        strings_add_owned(&argv, program_beside("jobsubmit-launch"));
        strings_add(&argv, spec->launcher);
    }
    if (spec->entrypoint.text) {
        strings_add(&argv, node->shell);
        strings_add(&argv, "-c");
        strings_add(&argv, "--"); /* So that a line that begins with a dash is a command too. */
        strings_add(&argv, spec->entrypoint.text);
    }
    strings_extend(&argv, &spec->entrypoint.list);
    return argv;
}

static void set_folders(const struct node *node, const char *folder, const char *checkpoint,
                        struct launch_plan *launch_plan) {
    OWNED(drop_memory) char *unique = random_hex(5);
    launch_plan->folder = xstrdup(folder);
    launch_plan->temporary = xasprintf("%s/job-%s", node->temporary, unique);
    launch_plan->checkpoint = path_join(node->state_dir.checkpoints, checkpoint);
    launch_plan->checkpoint_state =
        checkpoint_state_folder(node->state_dir.checkpoints, checkpoint);
    /* Jobs replace their files by renaming, for which the folder must be theirs. */
    bool is_apart = launch_plan->account || launch_plan->walls;
    launch_plan->results = is_apart ? path_join(folder, RUN_RESULTS) : xstrdup(folder);
    if (node->cgroup)
        launch_plan->cgroup = xasprintf("%s/run-%s", node->cgroup, path_name(folder));
}

static int64_t least_gpu_memory(const struct inventory *inventory, uint64_t slots) {
    int64_t least = 0;
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        if (slots >> slot & 1 && (!least || inventory->gpus[slot].memory < least))
            least = inventory->gpus[slot].memory;
    return least;
}

static struct run_start start_of(const struct node *node, const struct assignment *assignment,
                                 const struct account *account,
                                 const struct launch_plan *launch_plan) {
    const struct resources *resources = &launch_plan->spec.resources;
    return (struct run_start){.run = assignment->run,
                              .id = assignment->id,
                              .revision = assignment->revision,
                              .boot_id = xstrdup(node->boot_id),
                              .names = variables_identifying(node, assignment),
                              .cpus = resources->cpus,
                              .memory = resources->memory,
                              .memory_limit = launch_plan_memory_limit(launch_plan),
                              .stop_grace = launch_plan->spec.stop_grace,
                              .stall_after = job_spec_stall_after(&launch_plan->spec),
                              .is_rank = launch_plan->spec.nodes > 1,
                              .gpus = assignment->gpus,
                              .gpu_ids = gpus_ids_of(&node->inventory, assignment->gpus),
                              .temporary = xstrdup(launch_plan->temporary),
                              .results = xstrdup(launch_plan->results),
                              .cgroup = xstrdup(launch_plan->cgroup),
                              .account = account_for_run(account),
                              .has_walls = launch_plan->walls != NULL};
}

bool launch_plan_build(const struct node *node, const struct assignment *assignment,
                       const char *folder, const char *url, struct launch_plan *launch_plan,
                       struct run_start *start, struct error *err) {
    OWNED(account_clear) struct account account = {0};
    if (!find_account(node, assignment->account, &account, err))
        return false;
    if (!uuid_text_parse(assignment->checkpoint, &(struct uuid_text){0}))
        return fail(err, ERROR_INVALID, "The server gave the job no checkpoint folder.");
    if (!job_spec_from_text(assignment->spec, &launch_plan->spec, err))
        return fail_prefix(err, "The worker does not understand the job's spec. ");
    launch_plan->run = assignment->run;
    launch_plan->rank = assignment->rank;
    launch_plan->node = xstrdup(node->name);
    launch_plan->address = xstrdup(node->address);
    launch_plan->py_spy = xstrdup(node->tools.py_spy);
    launch_plan->python_package =
        xstrdup(launch_plan->spec.runtime_env.image ? KIT_PYTHON : node->state_dir.python);
    launch_plan->node_memory = node->inventory.memory;
    launch_plan->gpu_memory = least_gpu_memory(&node->inventory, assignment->gpus);
    launch_plan->account = account_for_run(&account);
    launch_plan->argv = argv_of(node, &launch_plan->spec);
    launch_plan->secrets = assignment->secrets ? json_incref(assignment->secrets) : json_object();
    launch_plan->may_hold = assignment->may_hold;
    launch_plan->checkpoint_history = xstrdup(assignment->checkpoint_history);
    if (walls_are_needed(node, &launch_plan->spec))
        launch_plan->walls = NEW(walls_plan, .needs_no_setup = !needs_setup(&launch_plan->spec));
    set_folders(node, folder, assignment->checkpoint, launch_plan);
    OWNED(drop_json) json_t *inherited = variables_of_account(node, &account);
    launch_plan->setup_variables = setup_variables(node, assignment, inherited);
    if (launch_plan->walls)
        variables_fit_to_walls(node, &launch_plan->spec, inherited);
    launch_plan->variables = variables_of_job(node, assignment, launch_plan, inherited, url);
    *start = start_of(node, assignment, &account, launch_plan);
    if (launch_plan->walls &&
        !walls_plan_build(node, assignment, &account, inherited, launch_plan, err))
        return false;
    return (!needs_setup(&launch_plan->spec) && !launch_plan->spec.runtime_env.image) ||
           add_setup(node, assignment, &account, inherited, launch_plan, err);
}
