/* jobsubmit-keeper: waits for a worker's runs, and forks a keeper for each.
 *
 * Forking from this small, single-threaded process is far cheaper than executing a program, and
 * the keepers share most of its pages. It stays until the last of them has ended, since it inherits
 * the processes of a keeper that is killed, and kills them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/flags.h"
#include "base/proc.h"
#include "keeper/run.h"
#include "keeper/spawn.h"
#include "protocol/record.h"

/* How soon to look again for orphans that outlived their SIGKILL. */
#define ORPHAN_PAUSE 1000

struct nursery {
    int socket, wake, signals;
    pid_t *keepers;
    size_t keeper_count;
    bool has_orphans;
};

static void fork_keeper(struct nursery *nursery, struct launch launch) {
    pid_t pid = fork();
    if (pid == 0) {
        close(nursery->socket);
        run_keep(launch, nursery->wake, nursery->signals);
        _exit(0);
    }
    if (pid > 0) {
        *APPEND(nursery->keepers, nursery->keeper_count) = pid;
    } else {
        OWNED(drop_memory)
        char *message = xasprintf("The node cannot start a process: %s.", strerror(errno));
        OWNED(record_entry_clear)
        struct record_entry entry = {.end = run_end_of_failure(FAILURE_LAUNCH, message),
                                     .node_fault = true};
        record_append(launch.record, &entry);
    }
}

static void take_launch(struct nursery *nursery) {
    struct launch launch;
    if (!launch_receive(nursery->socket, &launch)) {
        close(nursery->socket);
        nursery->socket = -1;
        return;
    }
    fork_keeper(nursery, launch);
    close(launch.record);
    close(launch.launch_plan);
}

static void reap(struct nursery *nursery) {
    struct signalfd_siginfo info;
    while (read(nursery->signals, &info, sizeof info) > 0)
        continue;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        for (size_t i = 0; i < nursery->keeper_count; i++) {
            if (nursery->keepers[i] == pid) {
                nursery->keepers[i] = nursery->keepers[--nursery->keeper_count];
                nursery->has_orphans |= status != 0;
            }
        }
    }
}

static void kill_orphans(struct nursery *nursery) {
    OWNED(drop_memory) struct proc_stat *orphans = NULL;
    size_t count = proc_descendants(getpid(), nursery->keepers, nursery->keeper_count, &orphans);
    for (size_t i = 0; i < count; i++)
        kill(orphans[i].pid, SIGKILL);
    nursery->has_orphans = count > 0;
}

static void serve(struct nursery *nursery) {
    while (nursery->socket >= 0 || nursery->keeper_count || nursery->has_orphans) {
        struct pollfd watched[] = {{.fd = nursery->socket, .events = POLLIN},
                                   {.fd = nursery->signals, .events = POLLIN}};
        poll(watched, COUNT_OF(watched), nursery->has_orphans ? ORPHAN_PAUSE : -1);
        if (watched[0].revents)
            take_launch(nursery);
        if (watched[1].revents)
            reap(nursery);
        if (nursery->has_orphans)
            kill_orphans(nursery);
    }
}

static bool open_nursery(struct nursery *nursery, const char *wake_path) {
    /* No descriptor that the worker itself inherited may reach a job. */
    closefrom(STDERR_FILENO + 1);
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, RECORD_SIGNAL);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    spawn_set_up_signals();
    json_object_seed(0); /* Once here, not in every keeper. */
    nursery->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    nursery->socket = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    nursery->wake = open(wake_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return nursery->signals >= 0 && nursery->socket >= 0 && nursery->wake >= 0 &&
           dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

int main(int argc, char **argv) {
    const struct usage usage = {
        .name = "jobsubmit-keeper",
        .synopsis = "PIPE",
        .summary = "Watches over the processes of a node's jobs. jobsubmit-worker starts it, with "
                   "a socket as its standard output.",
        .tables = (const struct flag *const[]){NULL},
        .examples = "jobsubmit-keeper --version"};
    OWNED(arguments_clear) struct arguments arguments = {0};
    struct error err;
    if (!flags_parse(&usage, argc, argv, NULL, &arguments, &err) || arguments.words.count != 1) {
        flags_print_help(&usage, stderr);
        return 2;
    }
    struct nursery nursery = {0};
    if (!open_nursery(&nursery, arguments.words.items[0])) {
        perror("jobsubmit-keeper cannot start");
        return 1;
    }
    serve(&nursery);
    free(nursery.keepers);
    return 0;
}
