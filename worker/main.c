/* jobsubmit-worker: offers one machine to the service. worker.h shows how its threads divide the
 * work. */
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "protocol/record.h"
#include "worker/janitor.h"
#include "worker/launcher.h"
#include "worker/monitor.h"
#include "worker/poller.h"
#include "worker/reporter.h"
#include "worker/trouble.h"

/* The threads that talk to servers, which must be quiet before the worker takes its leave. */
struct talkers {
    struct link poller;
    struct reporter reporters[LANE_COUNT];
    pthread_t threads[1 + LANE_COUNT];
};

/* For those that may be stuck in a driver or a file system, and so are not waited for. */
static void start_detached(void *(*run)(void *), struct worker *worker) {
    pthread_t thread;
    thread_start(&thread, run, worker);
    pthread_detach(thread);
}

static void start_threads(struct worker *worker, struct talkers *talkers) {
    link_open(&talkers->poller, worker);
    thread_start(&talkers->threads[LANE_COUNT], poller_run, &talkers->poller);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        struct reporter *reporter = &talkers->reporters[lane];
        reporter->lane = lane;
        link_open(&reporter->link, worker);
        thread_start(&talkers->threads[lane], reporter_run, reporter);
    }
    start_detached(monitor_run, worker);
    start_detached(janitor_run, worker);
    start_detached(janitor_run_checkpoints, worker);
    if (worker->node->inventory.gpu_count)
        start_detached(monitor_run_gpu_meter, worker);
}

static void stop_talkers(struct talkers *talkers) {
    link_abort(&talkers->poller);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        link_abort(&talkers->reporters[lane].link);
    for (size_t i = 0; i < COUNT_OF(talkers->threads); i++)
        pthread_join(talkers->threads[i], NULL);
    link_close(&talkers->poller);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        link_close(&talkers->reporters[lane].link);
}

static void take_wakes(struct worker *worker) {
    struct wake wakes[512];
    ssize_t size = read(worker->node->home.wake, wakes, sizeof wakes);
    int64_t now = clock_monotonic();
    HOLD_LOCK(worker);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *wakes; i++) {
        struct run *run = runs_find(worker, wakes[i].run);
        if (run && wakes[i].cause == WAKE_OUTPUT) {
            run->output_at = now;
            run_announce(worker, run, NEWS_LOG);
        } else if (run && wakes[i].cause == WAKE_PROGRESS) {
            run_take_progress(worker, run);
        } else if (run) {
            run_catch_up(worker, run);
        }
    }
}

static void hear_keepers_until_signal(struct worker *worker, int signals) {
    struct pollfd watched[] = {{.fd = worker->node->home.wake, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    while (!watched[1].revents) {
        if (poll(watched, COUNT_OF(watched), -1) > 0 && watched[0].revents)
            take_wakes(worker);
    }
}

static int block_signals(void) {
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGHUP);
    if (signal(SIGHUP, SIG_IGN) == SIG_IGN) /* As under nohup. */
        sigdelset(&stopping, SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

static bool prepare(struct worker *worker, struct error *err) {
    trouble_review(worker);
    HOLD_LOCK(worker);
    runs_adopt(worker);
    return launcher_open(worker, err);
}

int main(int argc, char **argv) {
    /* Threads that nobody waits for use these until the process is gone. */
    static struct node node;
    static struct worker *worker;
    struct error err;
    log_set_program("jobsubmit-worker");
    if (!options_parse(argc, argv, &node.options, &err)) {
        fprintf(stderr, "jobsubmit-worker: %s\n", err.message);
        return 2;
    }
    mallopt(M_ARENA_MAX, 2);
    /* Before any library, NVML for one, starts a thread that would take them. */
    int signals = block_signals();
    worker = worker_new(&node);
    if (!node_discover(&node, &err) || !prepare(worker, &err)) {
        fprintf(stderr, "jobsubmit-worker: %s\n", err.message);
        return 1;
    }
    struct talkers talkers;
    start_threads(worker, &talkers);
    hear_keepers_until_signal(worker, signals);
    worker_stop(worker);
    stop_talkers(&talkers);
    if (worker->failed || worker->has_left)
        return worker->failed;
    log_info("Stopping. Jobs go on, and a worker started on the same --dir takes them back.");
    poller_leave(worker);
    return 0;
}
