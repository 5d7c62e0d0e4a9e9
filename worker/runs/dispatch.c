#include "worker/runs/dispatch.h"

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
#include "worker/node/limits.h"
#include "worker/node/node_health.h"
#include "worker/node/node_problems.h"
#include "worker/runs/launch_plan_builder.h"
#include "worker/runs/spare_folders.h"

static void close_fork_server(struct worker *worker) {
    if (worker->fork_server_socket < 0)
        return;
    close(worker->fork_server_socket);
    worker->fork_server_socket = -1;
    waitpid(worker->fork_server, NULL, WNOHANG);
}

bool dispatch_start_fork_server(struct worker *worker, struct error *err) {
    close_fork_server(worker);
    const struct state_dir *dir = &worker->node->state_dir;
    /* Keepers outlive us, so they must not hold our stderr open: whoever reads it would wait for
     * them. */
    OWNED(drop_fd)
    int log = open(dir->keeper_log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int ends[2];
    if (log < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "Cannot start jobsubmit-keeper");
    OWNED(drop_fd) int theirs = ends[1];
    OWNED(drop_memory) char *program = program_beside("jobsubmit-keeper");
    struct command command = {.argv = (char *[]){program, dir->wake_path, NULL},
                              .folder = "/",
                              .stdout_fd = theirs,
                              .stderr_fd = log,
                              .own_session = true};
    if (!process_start(&command, &worker->fork_server, err)) {
        close(ends[0]);
        return false;
    }
    /* A frozen fork server must not block the worker. */
    struct timeval timeout = {.tv_sec = 10};
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    worker->fork_server_socket = ends[0];
    limits_enrol_fork_server(worker);
    return true;
}

static bool launch(struct worker *worker, struct run *run, struct error *err) {
    OWNED(drop_memory) char *path = path_join(run->folder, RECORD_NAME);
    if (!spare_folders_take(worker, run) &&
        (mkdir(run->folder, 0700) != 0 || chmod(run->folder, 0711) != 0))
        return fail_errno(err, "The node cannot make the folder %s", run->folder);
    OWNED(drop_fd) int record = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (record < 0 || flock(record, LOCK_EX) != 0 ||
        !record_append(record, &(struct record_entry){.start = &run->start}))
        return fail_errno(err, "The node cannot write %s", path);
    run->record_offset = lseek(record, 0, SEEK_CUR);
    if (run->early_update.revision &&
        !record_append(record, &(struct record_entry){.update = run->early_update}))
        return fail_errno(err, "The node cannot write %s", path);
    run->launch_plan->record_offset = run->record_offset;
    run->launch_plan->max_log = worker->settings.max_log;
    run->launch_plan->warn_after = worker->settings.health.warn_after;
    run->launch_plan->node_timeout = worker->settings.node_timeout;
    if (launch_send(worker->fork_server_socket, record, run->launch_plan, err))
        return true;
    return err->kind == ERROR_UNAVAILABLE && dispatch_start_fork_server(worker, err) &&
           launch_send(worker->fork_server_socket, record, run->launch_plan, err);
}

/* The server counts a dropped run's resources as free already. */
static bool has_room(const struct worker *worker, const struct run *run) {
    if (worker->dying_count == 0)
        return true;
    int64_t cpus = run->start.cpus, memory = run->start.memory;
    const struct run *other;
    TAILQ_FOREACH (other, &worker->runs, listed) {
        if (other->launch_plan || other->end)
            continue;
        if (other->dropped_at && (other->start.gpus & run->start.gpus))
            return false;
        cpus += other->start.cpus;
        memory += other->start.memory;
    }
    return cpus <= worker->node->inventory.cpus && memory <= worker->node->inventory.memory;
}

/* The server may have sent it before it heard of the problem. */
static const char *why_not_here(struct worker *worker, const struct run *run) {
    if (run->start.gpus && (run->start.gpus & node_problems_fenced(worker)))
        return "A GPU that the job was given has been fenced off on its node.";
    /* While others are still dying, the room may yet come. */
    size_t unknown = json_array_size(worker->problems[PROBLEM_UNKNOWN_JOB]);
    if (unknown < worker->dying_count || has_room(worker, run))
        return NULL;
    node_health_note_crowding(worker);
    return "Its room on the node is taken by a job that the database does not know.";
}

void dispatch_try_launch(struct worker *worker, struct run *run) {
    struct error err;
    const char *obstacle = run->launch_plan ? why_not_here(worker, run) : NULL;
    if (obstacle)
        run_fail(worker, run, FAILURE_NODE_LOST, obstacle);
    if (obstacle || !run->launch_plan || !has_room(worker, run))
        return;
    if (launch(worker, run, &err)) {
        message_free(&launch_plan_message, TAKE(run->launch_plan));
        run->launched_at = clock_monotonic();
        return;
    }
    node_health_note_fault(worker, err.message);
    run_fail(worker, run, FAILURE_NODE_LOST, err.message);
}

static bool is_held(struct worker *worker, int64_t id) {
    HOLD_LOCK(worker);
    return runs_find(worker, id) != NULL;
}

void dispatch_assignment(struct worker *worker, const json_t *json, const char *url) {
    const struct node *node = worker->node;
    struct run_start start = {.run = json_get_integer(json, "run"),
                              .id = json_get_integer(json, "id"),
                              .revision = json_get_integer(json, "revision")};
    if (is_held(worker, start.run))
        return;
    /* The random part avoids a clash with an earlier run of that number that awaits clean-up. */
    OWNED(drop_memory) char *unique = random_hex(3);
    char *folder = xasprintf("%s/%" PRId64 "-%s", node->state_dir.runs, start.run, unique);
    OWNED(assignment_clear) struct assignment assignment = {0};
    struct launch_plan *launch_plan = NEW(launch_plan, 0);
    struct error err;
    bool built = assignment_decode(json, &assignment, &err) &&
                 launch_plan_build(node, &assignment, folder, url, launch_plan, &start, &err);

    HOLD_LOCK(worker);
    struct run *run = runs_add(worker, folder, start);
    run->launch_plan = launch_plan;
    if (built) {
        dispatch_try_launch(worker, run);
        return;
    }
    bool is_nodes_fault = err.kind != ERROR_INVALID && err.kind != ERROR_NOT_FOUND;
    if (is_nodes_fault)
        node_health_note_fault(worker, err.message);
    run_fail(worker, run, is_nodes_fault ? FAILURE_NODE_LOST : FAILURE_LAUNCH, err.message);
}
