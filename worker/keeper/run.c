#include "keeper/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "keeper/beneath.h"
#include "keeper/cgroup.h"
#include "keeper/folders.h"
#include "keeper/gang.h"
#include "keeper/results.h"
#include "keeper/setup.h"

static const char *make_cgroup(struct keeper *keeper) {
    const char *folder = keeper->launch_plan->cgroup;
    struct error err;
    if (!folder || cgroup_create(folder, keeper->memory_limit, &err))
        return folder;
    keeper_note(keeper, "%s The memory limit is enforced by sampling instead.", err.message);
    return NULL;
}

static void list_shielded(struct shield *shield, const struct strings *protect) {
    for (size_t i = 0; i < protect->count; i++) {
        const char *relative = beneath_relative(shield->cache, protect->items[i]);
        if (relative && !strings_contain(&shield->folders, relative))
            strings_add(&shield->folders, relative);
    }
}

/* Does without the cgroup or the shield where the kernel refuses them. */
static bool run_as_allowed(struct keeper *keeper, struct spawn *spawn, struct phase_result *result,
                           struct spawn_failure *failure) {
    while (!phase_run(keeper, PHASE_COMMAND, spawn, 0, result, failure)) {
        if (failure->step == SPAWN_CGROUP)
            spawn->cgroup = NULL;
        else if (failure->step == SPAWN_SHIELD)
            spawn->shield = NULL;
        else
            return false;
    }
    return true;
}

static void run_command(struct keeper *keeper, const struct setup_result *prepared,
                        struct verdict *verdict) {
    const struct launch_plan *launch_plan = keeper->launch_plan;
    OWNED(drop_memory) char *layers = path_join(keeper->folder, RUN_SHIELD);
    struct shield shield = {.cache = launch_plan->setup ? launch_plan->setup->cache_dir : NULL,
                            .layers = layers,
                            .owner = keeper->uid};
    list_shielded(&shield, &prepared->protect);
    struct spawn spawn = {.argv = &launch_plan->argv,
                          .variables = prepared->variables,
                          .account = launch_plan->account,
                          .folder = prepared->folder,
                          .cgroup = make_cgroup(keeper),
                          .shield = shield.folders.count ? &shield : NULL,
                          .ours = keeper->spec->launcher != NULL};
    struct phase_result result;
    struct spawn_failure failure;
    if (run_as_allowed(keeper, &spawn, &result, &failure)) {
        verdict_of_command(keeper, &result, verdict);
        gang_yield_blame(keeper, verdict);
        if (shield.folders.count && !spawn.shield)
            setup_verify(keeper, &prepared->protect);
        results_collect(keeper, spawn.folder, verdict);
    } else {
        verdict_of_spawn(&spawn, &failure, verdict);
    }
    strings_clear(&shield.folders);
}

static bool prepare(struct keeper *keeper, struct setup_result *prepared, struct verdict *verdict) {
    if (gang_meet(keeper) && !keeper_is_stopped(keeper)) {
        if (!keeper->launch_plan->setup)
            *prepared =
                (struct setup_result){.folder = path_join(keeper->folder, RUN_WORK),
                                      .variables = json_incref(keeper->launch_plan->variables)};
        else if (!setup_run(keeper, prepared, verdict))
            return false;
        gang_start(keeper, prepared->digests, verdict);
    }
    if (!verdict->kind && keeper_is_stopped(keeper))
        verdict_of_stop(keeper, verdict);
    return !verdict->kind;
}

/* Returns the record's last entry. */
static struct record_entry carry_out(struct keeper *keeper) {
    OWNED(verdict_clear) struct verdict verdict = {0};
    OWNED(setup_result_clear) struct setup_result prepared = {0};
    struct checkpoint checkpoint = {0};
    struct error err;
    if (!folders_provide(keeper, RUN_WORK, &err) || !results_open(keeper, &err) ||
        !folders_make_temporary(keeper, &err) ||
        !folders_open_checkpoint(keeper, &checkpoint, &err)) {
        verdict.node_fault = true;
        verdict_fail(&verdict, FAILURE_LAUNCH, xstrdup(err.message));
    } else if (prepare(keeper, &prepared, &verdict)) {
        run_command(keeper, &prepared, &verdict);
    }
    folders_close_checkpoint(keeper, &checkpoint);
    return verdict_to_entry(keeper, &verdict, prepared.folder);
}

/* The outcome exists nowhere else, so a full disk is waited out, after making what room we can. */
static void record_end(struct keeper *keeper, const struct record_entry *entry) {
    while (!keeper_record(keeper, entry) && (errno == ENOSPC || errno == EDQUOT)) {
        struct error ignored;
        results_free_room(keeper);
        tree_remove(keeper->launch_plan->temporary, &ignored);
        clock_sleep(250);
    }
}

/* We write our pid and then read; the worker writes an order and then looks for the pid. So an
 * order is either read here or signalled. */
static bool announce_self(struct keeper *keeper) {
    if (!record_append(keeper->record, &(struct record_entry){.keeper = getpid()}))
        return false;
    keeper_read_orders(keeper);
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
        .gang = {.rank = (size_t)launch_plan.rank,
                 .count = (size_t)launch_plan.spec.nodes,
                 .listener = -1,
                 .link_events = -1},
        .memory_limit = launch_plan_memory_limit(&launch_plan),
        .time_limit = launch_plan.spec.time_limit};
    if (keeper.log.folder < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || !announce_self(&keeper))
        return;
    mask_secrets(launch_plan.secrets, &keeper.secrets);
    struct record_entry end = carry_out(&keeper);
    log_writer_close(&keeper.log);
    /* A sweep with a bad result must not leave a working dir behind for each trial. */
    if (keeper.keeps_result)
        results_free_room(&keeper);
    record_end(&keeper, &end);
}
