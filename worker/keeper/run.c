#include "keeper/run.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "keeper/beneath.h"
#include "keeper/cgroup.h"
#include "keeper/folders.h"
#include "keeper/gang.h"
#include "keeper/results.h"
#include "keeper/setup.h"
#include "protocol/record.h"

#define MOST_EARLIER_CPU_TIME 100

static const char *make_cgroup(struct keeper *keeper) {
    const char *folder = json_get_text(keeper->plan, "cgroup");
    struct error err;
    if (!folder || cgroup_create(folder, keeper_memory_limit(keeper), &err))
        return folder;
    keeper_note(keeper, "%s The memory limit is enforced by sampling instead.", err.message);
    return NULL;
}

static void list_shielded(struct shield *shield, const json_t *protect) {
    for (size_t i = 0; i < json_array_size(protect); i++) {
        const char *path = json_string_value(json_array_get(protect, i));
        const char *relative = beneath_relative(shield->cache, path);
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

/* `prepared` has the shape of setup's result. */
static void run_command(struct keeper *keeper, const json_t *prepared, struct verdict *verdict) {
    const json_t *request = json_object_get(keeper->plan, "setup");
    const json_t *protect = json_object_get(prepared, "protect");
    OWNED(drop_memory) char *layers = path_join(keeper->folder, RUN_SHIELD);
    struct shield shield = {
        .cache = json_get_text(request, "cache_dir"), .layers = layers, .owner = keeper->uid};
    list_shielded(&shield, protect);
    struct spawn spawn = {.argv = json_object_get(keeper->plan, "argv"),
                          .variables = json_object_get(prepared, "variables"),
                          .account = json_object_get(keeper->plan, "account"),
                          .folder = json_get_text(prepared, "folder"),
                          .cgroup = make_cgroup(keeper),
                          .shield = shield.folders.count ? &shield : NULL,
                          .ours = json_get_text(keeper->spec, "launcher") != NULL};
    struct phase_result result;
    struct spawn_failure failure;
    if (run_as_allowed(keeper, &spawn, &result, &failure)) {
        verdict_of_command(keeper, &result, verdict);
        gang_yield_blame(keeper, verdict);
        if (shield.folders.count && !spawn.shield)
            setup_verify(keeper, protect);
        results_collect(keeper, spawn.folder, verdict);
    } else {
        verdict->node_fault = spawn_is_node_fault(&spawn, &failure);
        verdict_fail(verdict, "launch", spawn_describe(&spawn, &failure));
    }
    strings_clear(&shield.folders);
}

static bool prepare(struct keeper *keeper, json_t **prepared, struct verdict *verdict) {
    if (gang_meet(keeper) && !keeper_is_stopped(keeper)) {
        if (!json_is_object(json_object_get(keeper->plan, "setup")))
            *prepared = json_pack("{s:s+, s:O}", "folder", keeper->folder, "/" RUN_WORK,
                                  "variables", json_object_get(keeper->plan, "variables"));
        else if (!setup_run(keeper, prepared, verdict))
            return false;
        gang_start(keeper, json_object_get(*prepared, "digests"), verdict);
    }
    if (!verdict->kind && keeper_is_stopped(keeper))
        verdict_of_stop(keeper, verdict);
    return !verdict->kind;
}

/* Returns the record's last entry. */
static json_t *carry_out(struct keeper *keeper) {
    OWNED(verdict_clear) struct verdict verdict = {0};
    OWNED(drop_json) json_t *prepared = NULL;
    struct checkpoint checkpoint = {0};
    struct error err;
    if (!folders_provide(keeper, RUN_WORK, &err) || !results_open(keeper, &err) ||
        !folders_make_temporary(keeper, &err) ||
        !folders_open_checkpoint(keeper, &checkpoint, &err)) {
        verdict.node_fault = true;
        verdict_fail(&verdict, "launch", xstrdup(err.message));
    } else if (prepare(keeper, &prepared, &verdict)) {
        run_command(keeper, prepared, &verdict);
    }
    folders_close_checkpoint(keeper, &checkpoint);
    return verdict_to_entry(keeper, &verdict, json_get_text(prepared, "folder"));
}

/* The outcome exists nowhere else, so a full disk is waited out, after making what room we can.
 * False if the worker cannot learn of it. */
static bool record_end(struct keeper *keeper, json_t *entry) {
    while (!keeper_record(keeper, json_incref(entry))) {
        if (errno != ENOSPC && errno != EDQUOT)
            return false;
        struct error ignored;
        results_free_room(keeper);
        tree_remove(json_get_text(keeper->plan, "temporary"), &ignored);
        clock_sleep(250);
    }
    struct stat record;
    return fstat(keeper->record, &record) == 0 && record.st_nlink > 0;
}

static json_t *read_plan(int file) {
    OWNED(drop_fd) int fd = file;
    OWNED(buffer_clear) struct buffer text = {0};
    struct error ignored;
    if (lseek(fd, 0, SEEK_SET) != 0 || !fd_read(fd, SIZE_MAX / 2, &text, &ignored))
        return NULL;
    return json_loadb(buffer_text(&text), text.size, 0, NULL);
}

/* Nothing of the run may stay with the keeper: no mount, link or secret, and so little used time
 * that the worker, which counts a keeper's with its job's, is not misled. */
static bool is_fit_for_another(const struct keeper *keeper) {
    struct rusage used;
    return !json_is_object(json_object_get(keeper->plan, "setup")) && keeper->gang.count == 1 &&
           keeper->secrets.count == 0 && !keeper_is_stopped(keeper) &&
           getrusage(RUSAGE_CHILDREN, &used) == 0 && cpu_time_of(&used) < MOST_EARLIER_CPU_TIME;
}

bool run_keep(struct launch launch, int wake, int signals) {
    OWNED(drop_fd) int record = launch.record;
    OWNED(drop_json) json_t *plan = read_plan(launch.plan);
    const char *path = json_get_text(plan, "folder");
    OWNED(drop_fd) int folder = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return false;
    const json_t *account = json_object_get(plan, "account"), *spec = json_object_get(plan, "spec");
    bool switches = json_is_object(account);
    struct keeper keeper = {
        .plan = plan,
        .spec = spec,
        .folder = path,
        .uid = switches ? (uid_t)json_get_integer(account, "uid") : geteuid(),
        .gid = switches ? (gid_t)json_get_integer(account, "gid") : getegid(),
        .record = record,
        .record_offset = json_get_integer(plan, "record_offset"),
        .wake = wake,
        .signals = signals,
        .log = {.folder = folder, .limit = json_get_integer(plan, "max_log"), .fd = -1},
        .gang = {.rank = (size_t)json_get_integer(plan, "rank"),
                 .count = (size_t)max_i64(json_get_integer(spec, "nodes"), 1),
                 .port_claim = -1,
                 .listener = -1,
                 .link_events = -1},
        .time_limit = json_get_thousandths(spec, "time_limit")};

    /* We write our pid and then read; the worker writes an order and then looks for the pid. So
     * an order is either read here or signalled. */
    OWNED(drop_json) json_t *hello = json_pack("{s:i}", "keeper", getpid());
    if (!record_append(keeper.record, hello))
        return false;
    keeper_read_orders(&keeper);
    mask_secrets(json_object_get(plan, "secrets"), &keeper.secrets);
    OWNED(drop_json) json_t *end = carry_out(&keeper);
    log_writer_close(&keeper.log);
    /* A sweep with a bad result must not leave a working dir behind for each trial. */
    if (keeper.keeps_result)
        results_free_room(&keeper);
    bool is_recorded = record_end(&keeper, end);
    gang_leave(&keeper);
    /* A worker that finds no end takes this keeper for lost, and would kill its next job. */
    bool is_fit = is_recorded && is_fit_for_another(&keeper);
    free(keeper.broken_link);
    strings_clear(&keeper.secrets);
    return is_fit;
}
