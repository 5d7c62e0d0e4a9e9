/* jobsubmit-worker: offers one machine to the service. worker.h shows how its threads divide the
 * work. */
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/thread.h"
#include "protocol/record.h"
#include "worker/monitor/gpu_monitor.h"
#include "worker/monitor/monitor.h"
#include "worker/node/data_check.h"
#include "worker/node/data_watch.h"
#include "worker/node/node_health.h"
#include "worker/node/volume_watch.h"
#include "worker/runs/cleanup.h"
#include "worker/runs/dispatch.h"
#include "worker/server/poller.h"
#include "worker/server/reporter.h"
#include "worker/server/streams.h"

/* The threads that send requests, which must have stopped before the worker leaves. */
struct client_threads {
    struct connection poller;
    struct reporter reporters[CHANNEL_COUNT];
    pthread_t threads[1 + CHANNEL_COUNT];
};

/* For threads that may be stuck in a driver or a file system, and so are never joined. */
static void start_detached(void *(*run)(void *), struct worker *worker) {
    pthread_t thread;
    thread_start(&thread, run, worker);
    pthread_detach(thread);
}

static void start_threads(struct worker *worker, struct client_threads *client_threads) {
    connection_open(&client_threads->poller, worker);
    thread_start(&client_threads->threads[CHANNEL_COUNT], poller_run, &client_threads->poller);
    for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
        struct reporter *reporter = &client_threads->reporters[channel];
        reporter->channel = channel;
        connection_open(&reporter->connection, worker);
        thread_start(&client_threads->threads[channel], reporter_run, reporter);
    }
    start_detached(monitor_run, worker);
    start_detached(cleanup_run, worker);
    start_detached(cleanup_run_checkpoints, worker);
    start_detached(data_watch_run, worker);
    start_detached(data_check_run, worker);
    volume_watch_start(worker);
    if (worker->node->options.gpus != 0)
        start_detached(gpu_monitor_run, worker);
}

static void stop_client_threads(struct client_threads *client_threads) {
    connection_abort(&client_threads->poller);
    for (int channel = 0; channel < CHANNEL_COUNT; channel++)
        connection_abort(&client_threads->reporters[channel].connection);
    for (size_t i = 0; i < COUNT_OF(client_threads->threads); i++)
        pthread_join(client_threads->threads[i], NULL);
    connection_close(&client_threads->poller);
    for (int channel = 0; channel < CHANNEL_COUNT; channel++)
        connection_close(&client_threads->reporters[channel].connection);
}

static void take_wakes(struct worker *worker) {
    struct wake wakes[512];
    ssize_t size = read(worker->node->state_dir.wake, wakes, sizeof wakes);
    int64_t now = clock_monotonic();
    HOLD_LOCK(worker);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *wakes; i++) {
        struct run *run = runs_find(worker, wakes[i].run);
        if (run && wakes[i].cause == WAKE_OUTPUT) {
            run->output_at = now;
            run_mark_pending(worker, run, PENDING_LOG);
        } else if (run && wakes[i].cause == WAKE_PROGRESS) {
            run_take_progress(worker, run);
        } else if (run && wakes[i].cause >= WAKE_STACKS &&
                   wakes[i].cause < WAKE_STACKS + STACKS_CAUSE_COUNT) {
            stack_watch_collect(worker, run, (enum stacks_cause)(wakes[i].cause - WAKE_STACKS));
        } else if (run) {
            run_read_record(worker, run);
        }
    }
}

/* Returns whether it is one that stops the worker. */
static bool take_signal(struct worker *worker, int signals) {
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info || info.ssi_signo != SIGHUP)
        return true;
    log_info("Reading the token again.");
    worker->reloads++;
    worker->poll_changes++;
    return false;
}

static void read_wakes_until_stopped(struct worker *worker, int signals) {
    struct pollfd watched[] = {{.fd = worker->node->state_dir.wake, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    for (;;) {
        if (poll(watched, COUNT_OF(watched), -1) <= 0)
            continue;
        if (watched[0].revents)
            take_wakes(worker);
        if (watched[1].revents && take_signal(worker, signals))
            return;
    }
}

static int block_signals(void) {
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &handled, NULL);
    return signalfd(-1, &handled, SFD_CLOEXEC);
}

static bool prepare(struct worker *worker, struct error *err) {
    node_health_check(worker);
    data_watch_start(worker);
    HOLD_LOCK(worker);
    runs_adopt(worker);
    return dispatch_start_fork_server(worker, err);
}

/* The next worker sends them. */
static void spool_system_curves(struct worker *worker) {
    HOLD_LOCK(worker);
    struct run *run;
    TAILQ_FOREACH (run, &worker->runs, listed) {
        if (!run->end)
            system_curves_finish(run);
    }
}

int main(int argc, char **argv) {
    /* Static, since detached threads use them until the process exits. */
    static struct node node;
    static struct worker *worker;
    struct error err;
    log_set_program("jobsubmit-worker");
    if (!options_parse(argc, argv, &node.options, &err)) {
        fprintf(stderr, "jobsubmit-worker: %s\n", err.message);
        return 2;
    }
    mallopt(M_ARENA_MAX, 2);
    /* Keepers and jobs inherit it, and a DataLoader outgrows a shell's 1,024. */
    raise_file_limit();
    /* Block them before any library, such as NVML, starts a thread that would receive them. */
    int signals = block_signals();
    worker = worker_new(&node);
    if (!node_discover(&node, &err) || !prepare(worker, &err)) {
        fprintf(stderr, "jobsubmit-worker: %s\n", err.message);
        return 1;
    }
    struct client_threads client_threads;
    start_threads(worker, &client_threads);
    read_wakes_until_stopped(worker, signals);
    worker_stop(worker);
    stop_client_threads(&client_threads);
    spool_system_curves(worker);
    streams_wait(worker);
    if (worker->restarts) {
        OWNED(drop_memory) char *program = program_beside("jobsubmit-worker");
        execv(program, argv);
        perror("jobsubmit-worker cannot start itself again");
        return 1;
    }
    if (worker->failed || worker->has_left)
        return worker->failed;
    log_info("Stopping. Jobs go on, and a worker started on the same --dir takes them back.");
    poller_leave(worker);
    return 0;
}
