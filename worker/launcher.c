#include "worker/launcher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"
#include "protocol/launch.h"
#include "protocol/record.h"
#include "worker/plan.h"
#include "worker/spares.h"
#include "worker/trouble.h"

static void close_nursery(struct worker *worker) {
    if (worker->nursery_socket < 0)
        return;
    close(worker->nursery_socket);
    worker->nursery_socket = -1;
    waitpid(worker->nursery, NULL, WNOHANG);
}

bool launcher_open(struct worker *worker, struct error *err) {
    close_nursery(worker);
    const struct home *home = &worker->node->home;
    /* Keepers outlive us, and must not keep whoever reads our own log waiting. */
    OWNED(drop_fd)
    int log = open(home->keeper_log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int ends[2];
    if (log < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "Cannot start jobsubmit-keeper");
    OWNED(drop_fd) int theirs = ends[1];
    OWNED(drop_memory) char *program = program_beside("jobsubmit-keeper");
    struct command command = {.argv = (char *[]){program, home->wake_path, NULL},
                              .folder = "/",
                              .stdout_fd = theirs,
                              .stderr_fd = log,
                              .own_session = true};
    if (!process_start(&command, &worker->nursery, err)) {
        close(ends[0]);
        return false;
    }
    /* One that is frozen must not freeze us. */
    struct timeval patience = {.tv_sec = 10};
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    worker->nursery_socket = ends[0];
    return true;
}

static bool launch(struct worker *worker, struct run *run, struct error *err) {
    OWNED(drop_memory) char *path = path_join(run->folder, RECORD_NAME);
    OWNED(drop_json) json_t *entry = json_pack("{s:O}", "start", run->start);
    if (!spares_take(worker, run) &&
        (mkdir(run->folder, 0700) != 0 || chmod(run->folder, 0711) != 0))
        return fail_errno(err, "The node cannot make the folder %s", run->folder);
    OWNED(drop_fd) int record = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (record < 0 || flock(record, LOCK_EX) != 0 || !record_append(record, entry))
        return fail_errno(err, "The node cannot write %s", path);
    run->record_offset = lseek(record, 0, SEEK_CUR);
    json_object_set_new(run->plan, "record_offset", json_integer(run->record_offset));
    json_object_set_new(run->plan, "max_log", json_integer(worker->settings.max_log));
    json_object_set_new(run->plan, "warn_after",
                        json_thousandths(worker->settings.health.warn_after));
    json_object_set_new(run->plan, "node_timeout", json_thousandths(worker->settings.node_timeout));
    if (launch_send(worker->nursery_socket, record, run->plan, err))
        return true;
    return err->kind == ERROR_UNAVAILABLE && launcher_open(worker, err) &&
           launch_send(worker->nursery_socket, record, run->plan, err);
}

/* The server counts a dropped run's room as free already. */
static bool has_room(const struct worker *worker, const struct run *run) {
    if (worker->dying_count == 0)
        return true;
    int64_t cpus = run->cpus, memory = run->memory;
    const struct run *other;
    TAILQ_FOREACH (other, &worker->runs, listed) {
        if (other->plan || other->end)
            continue;
        if (other->dropped_at && (other->gpus & run->gpus))
            return false;
        cpus += other->cpus;
        memory += other->memory;
    }
    return cpus <= worker->node->inventory.cpus && memory <= worker->node->inventory.memory;
}

void launcher_try(struct worker *worker, struct run *run) {
    struct error err;
    if (!run->plan || !has_room(worker, run))
        return;
    if (launch(worker, run, &err)) {
        json_decref(TAKE(run->plan));
        run->launched_at = clock_monotonic();
        return;
    }
    trouble_note_fault(worker, err.message);
    run_fail(worker, run, "launch", err.message);
}

/* A trial's parameter wins over an entry of env_vars, which setup would otherwise put back. */
static void prefer_parameters(const json_t *assignment) {
    const json_t *environment = json_object_get(json_object_get(assignment, "spec"), "runtime_env");
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(assignment, "params"), name, value)
        json_object_del(json_object_get(environment, "env_vars"), name);
}

void launcher_accept(struct worker *worker, const json_t *assignment, const char *url) {
    const struct node *node = worker->node;
    int64_t id = json_get_integer(assignment, "run");
    prefer_parameters(assignment);
    /* The random part keeps it apart from a namesake that the janitor has not removed yet. */
    OWNED(drop_memory) char *unique = random_hex(3);
    OWNED(drop_memory) char *folder = xasprintf("%s/%" PRId64 "-%s", node->home.runs, id, unique);
    OWNED(drop_json) json_t *start = plan_describe(node, assignment, folder);
    OWNED(drop_json) json_t *plan = NULL;
    struct error err;
    bool planned = plan_make(node, assignment, start, folder, url, &plan, &err);
    json_object_set(start, "account", json_object_get(plan, "account"));
    json_object_set(start, "results", json_object_get(plan, "results"));

    HOLD_LOCK(worker);
    if (runs_find(worker, id))
        return;
    struct run *run = runs_add(worker, TAKE(folder), TAKE(start));
    run->plan = TAKE(plan);
    if (planned) {
        launcher_try(worker, run);
        return;
    }
    if (err.kind != ERROR_INVALID && err.kind != ERROR_NOT_FOUND)
        trouble_note_fault(worker, err.message);
    run_fail(worker, run, "launch", err.message);
}
