#include "keeper/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "keeper/checkpoint/checkpoint.h"
#include "keeper/curves/curves.h"
#include "keeper/folders.h"
#include "keeper/gang/accelerate.h"
#include "keeper/gang/gang.h"
#include "keeper/gang/gang_connectivity.h"
#include "keeper/hold.h"
#include "keeper/image.h"
#include "keeper/mounts.h"
#include "keeper/outcome/disk.h"
#include "keeper/outcome/results.h"
#include "keeper/outcome/shared_memory.h"
#include "keeper/outcome/unkept.h"
#include "keeper/process/cgroup.h"
#include "keeper/ray_logs.h"
#include "keeper/safe_open.h"
#include "keeper/setup.h"
#include "keeper/walled.h"

static const char *make_cgroup(struct keeper *keeper) {
    const char *folder = keeper->launch_plan->cgroup;
    struct error err;
    if (!folder || cgroup_create(folder, keeper->spec->resources.cpus, keeper->memory_limit, &err))
        return folder;
    if (keeper->memory_limit)
        keeper_note(keeper, "%s The memory limit is enforced by sampling instead.", err.message);
    return NULL;
}

static void list_protected(struct env_overlay *overlay, const struct strings *protect) {
    for (size_t i = 0; i < protect->count; i++) {
        const char *relative = relative_path(overlay->cache, protect->items[i]);
        if (relative && !strings_contain(&overlay->folders, relative))
            strings_add(&overlay->folders, relative);
    }
}

/* Retries without the cgroup or the overlay if the kernel refuses them. */
static bool run_with_fallbacks(struct keeper *keeper, struct spawn *spawn,
                               struct phase_result *result, struct spawn_failure *failure) {
    while (!walled_run(keeper, PHASE_COMMAND, spawn, 0, result, failure)) {
        if (failure->step == SPAWN_CGROUP)
            spawn->cgroup = NULL;
        else if (failure->step == SPAWN_OVERLAY)
            spawn->overlay = NULL;
        else
            return false;
    }
    return true;
}

/* How the command is started, with what that points to. */
struct command_start {
    struct spawn spawn;
    struct strings argv;
    struct env_overlay overlay;
    struct bind_mounts mounts;
};

static void command_start_clear(struct command_start *start) {
    strings_clear(&start->argv);
    strings_clear(&start->overlay.folders);
    free((char *)start->overlay.layers);
}

/* After setup, so that neither an installer nor an environment's key sees it. */
static void add_python_package(const struct launch_plan *launch_plan, json_t *variables) {
    const char *folder = launch_plan->python_package;
    const char *others = json_get_text(variables, "PYTHONPATH");
    if (folder)
        json_object_set_new(variables, "PYTHONPATH",
                            others && *others ? json_sprintf("%s:%s", others, folder)
                                              : json_string(folder));
}

static void plan_command(struct keeper *keeper, const struct setup_result *prepared,
                         struct command_start *out) {
    const struct launch_plan *launch_plan = keeper->launch_plan;
    out->overlay =
        (struct env_overlay){.cache = launch_plan->setup ? launch_plan->setup->cache_dir : NULL,
                             .layers = path_join(keeper->folder, RUN_OVERLAY),
                             .owner = keeper->uid};
    list_protected(&out->overlay, &prepared->protect);
    image_add_driver(keeper, prepared->variables);
    add_python_package(launch_plan, prepared->variables);
    out->mounts = mounts_for_command(keeper, prepared);
    strings_extend(&out->argv, &launch_plan->argv);
    accelerate_add_flags(keeper, &out->argv);
    out->spawn = (struct spawn){.argv = &out->argv,
                                .variables = prepared->variables,
                                .account = launch_plan->account,
                                .folder = prepared->folder,
                                .cgroup = make_cgroup(keeper),
                                .overlay = out->overlay.folders.count ? &out->overlay : NULL,
                                .mounts = out->mounts.plan ? &out->mounts : NULL,
                                .keeper = out->mounts.plan ? keeper : NULL,
                                .ours = keeper->spec->launcher != NULL};
}

static void run_command(struct keeper *keeper, const struct setup_result *prepared,
                        struct spawn *spawn, struct outcome *outcome) {
    bool has_cached = spawn->overlay != NULL;
    struct phase_result result;
    struct spawn_failure failure;
    struct timespec start = unkept_mark_start(keeper);
    if (run_with_fallbacks(keeper, spawn, &result, &failure)) {
        outcome_of_command(keeper, &result, outcome);
        outcome->worked_alone = !outcome->kind && gang_worked_alone(keeper);
        gang_wait_for_root_cause(keeper, outcome);
        shared_memory_name_leftovers(keeper, outcome, start);
        checkpoint_finish(keeper, &result, outcome);
        curves_finish(keeper);
        /* Inside walls, the cache is read-only. */
        if (has_cached && !spawn->overlay && !keeper->launch_plan->walls)
            setup_verify(keeper, &prepared->protect);
        results_collect(keeper, spawn->folder, outcome);
        ray_logs_finish(keeper);
        outcome->unkept_files = unkept_find(keeper, spawn->folder, start);
    } else if (failure.step == SPAWN_HUNG && keeper_is_stopped(keeper)) {
        outcome_of_stop(keeper, outcome);
    } else {
        outcome_of_spawn(spawn, &failure, outcome);
    }
}

static bool set_up(struct keeper *keeper, struct setup_result *prepared, struct outcome *outcome) {
    const struct launch_plan *plan = keeper->launch_plan;
    if (!image_prepare(keeper, outcome))
        return false;
    if (plan->setup && !(plan->walls && plan->walls->needs_no_setup))
        return setup_run(keeper, prepared, outcome) && mounts_prepare(keeper, outcome);
    *prepared = (struct setup_result){.folder = path_join(keeper->folder, RUN_WORK),
                                      .variables = json_incref(plan->variables)};
    return true;
}

static bool prepare(struct keeper *keeper, struct setup_result *prepared, struct outcome *outcome) {
    if (gang_connect(keeper) && !keeper_is_stopped(keeper)) {
        if (!set_up(keeper, prepared, outcome))
            return false;
        if (checkpoint_restore(keeper, outcome))
            gang_start(keeper, prepared->digests, outcome);
    }
    if (!outcome->kind && keeper_is_stopped(keeper))
        outcome_of_stop(keeper, outcome);
    return !outcome->kind;
}

/* Returns the record's last entry. */
static struct record_entry execute_run(struct keeper *keeper) {
    OWNED(outcome_clear) struct outcome outcome = {0};
    OWNED(setup_result_clear) struct setup_result prepared = {0};
    OWNED(command_start_clear) struct command_start command = {0};
    struct error err;
    if (!folders_provide(keeper, RUN_WORK, &err) || !results_open(keeper, &err) ||
        !folders_make_temporary(keeper, &err) || !folders_open_checkpoint(keeper, &err) ||
        !walled_make_folders(keeper, &err)) {
        outcome_of_node_fault(&outcome, xstrdup(err.message));
    } else if (prepare(keeper, &prepared, &outcome)) {
        plan_command(keeper, &prepared, &command);
        run_command(keeper, &prepared, &command.spawn, &outcome);
    }
    disk_judge_failure(keeper, &outcome);
    struct record_entry end = outcome_to_entry(keeper, &outcome, prepared.folder);
    if (hold_is_due(keeper, &outcome))
        hold_run(keeper, &command.spawn, &end);
    mounts_release(keeper);
    folders_close_checkpoint(keeper);
    return end;
}

/* The outcome exists nowhere else, so on a full disk free what space we can, and retry. */
static void record_end(struct keeper *keeper, const struct record_entry *entry) {
    while (!keeper_record(keeper, entry) && (errno == ENOSPC || errno == EDQUOT)) {
        struct error ignored;
        results_free_room(keeper);
        tree_remove(keeper->launch_plan->temporary, &ignored);
        clock_sleep(250);
    }
}

/* We write our pid and then read; the worker appends an entry and then looks for the pid. So each
 * of its entries is either read here or signalled. */
static bool announce_self(struct keeper *keeper) {
    if (!record_append(keeper->record,
                       &(struct record_entry){.keeper = getpid(), .has_door = true}))
        return false;
    keeper_read_record(keeper);
    return true;
}

void run_keep(struct launch launch, int wake, int signals) {
    struct launch_plan launch_plan;
    struct error err;
    if (!launch_read_plan(launch.launch_plan, &launch_plan, &err)) {
        fprintf(stderr, "jobsubmit-keeper: %s\n", err.message);
        return;
    }
    const struct run_account *account = launch_plan.account;
    struct keeper keeper = {
        .launch_plan = &launch_plan,
        .spec = &launch_plan.spec,
        .folder = launch_plan.folder,
        .uid = account ? (uid_t)account->uid : geteuid(),
        .gid = account ? (gid_t)account->gid : getegid(),
        .record = launch.record,
        .record_offset = launch_plan.record_offset,
        .wake = wake,
        .signals = signals,
        .log = {.folder = open(launch_plan.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                .limit = launch_plan.max_log,
                .fd = -1},
        .checkpoint = {.lifeline = -1},
        .ray_lifeline = -1,
        .gang = {.rank = (size_t)launch_plan.rank,
                 .count = (size_t)launch_plan.spec.nodes,
                 .listener = -1,
                 .link_events = -1},
        .started_at = clock_monotonic(),
        .memory_limit = launch_plan_memory_limit(&launch_plan),
        .may_hold = launch_plan.may_hold,
        .time_limit = launch_plan.spec.time_limit};
    if (keeper.log.folder < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || !announce_self(&keeper))
        return;
    disk_note_room(&keeper);
    mask_secrets(launch_plan.secrets, &keeper.secrets);
    /* Whoever may read the log could otherwise submit with it. */
    strings_add(&keeper.secrets, json_get_text(launch_plan.variables, "JOBSUBMIT_TOKEN"));
    struct record_entry end = execute_run(&keeper);
    log_writer_close(&keeper.log);
    /* A sweep with a bad result must not leave a working dir behind for each trial. */
    if (keeper.keeps_result)
        results_free_room(&keeper);
    record_end(&keeper, &end);
}
