#include "keeper/process/phase.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/proc.h"
#include "base/text.h"
#include "keeper/checkpoint/watcher.h"
#include "keeper/curves/curves.h"
#include "keeper/gang/gang_connectivity.h"
#include "keeper/gang/links.h"
#include "keeper/outcome/results.h"
#include "keeper/output/output_watch.h"
#include "keeper/process/cgroup.h"
#include "keeper/process/handlers.h"
#include "keeper/process/output.h"
#include "keeper/process/warning.h"
#include "keeper/ray_logs.h"
#include "protocol/knock.h"
#include "protocol/store_wait.h"

#define NEVER INT64_MAX
/* For a helper such as `tee` to finish by itself after the main process. */
#define LINGER_TIME 100
/* Delay the scan of /proc: most trees are gone this soon after their group is signalled. */
#define SCAN_DELAY 20
/* Delay the wake-up for a start, so that a very short job wakes the worker only once. */
#define WAKE_DELAY 10
#define KILL_TIMEOUT (10 * SECOND)
/* For an upload, on a node that is shutting down. */
#define SHUTDOWN_TIMEOUT (30 * SECOND)
/* Longer than setup pauses between its tries. */
#define LEAST_AFTER_STORE_WAIT (10 * SECOND)
#define RECORD_RESERVE (192 * KIB)

/* The steps by which a tree is ended. Each has a deadline at which the next is taken. */
enum stage { RUNNING, LINGERING, HANDLERS_SIGNALLED, GROUP_SIGNALLED, ALL_SIGNALLED, KILLING };

enum { WATCHER_OUTPUT = 2 }; /* After the process's own. */

struct phase {
    struct keeper *keeper;
    enum phase_kind kind;
    int64_t timeout, started;
    pid_t main;
    bool main_ended;
    struct phase_result result;
    struct output outputs[3];
    struct merger merger;
    struct warning warning;
    struct processes handlers; /* Those that have had SIGTERM before the rest. */

    enum stage stage;
    int64_t stage_deadline, kill_time;
    bool complained;
    int64_t wake_time, reserve_time, sample_time, connectivity_time, checkpoint_time, stacks_time;
    int64_t ray_time;
};

/* Ending the tree */

static void send_signal(pid_t target, int number) {
    kill(target, number);
    if (number == SIGTERM)
        kill(target, SIGCONT); /* A suspended process would not act on it. */
}

/* Each process gets SIGTERM once, since many take a second one as "do not bother to save". */
static void signal_descendants(const struct phase *phase, int number) {
    OWNED(drop_memory) struct proc_stat *tree = NULL;
    const struct streams *streams = &phase->keeper->streams; /* They end after the job. */
    size_t count = proc_descendants(getpid(), streams->attendants, streams->count, &tree);
    for (size_t i = 0; i < count; i++)
        if (number == SIGKILL || tree[i].group != phase->main)
            send_signal(tree[i].pid, number);
}

static void note_decision(struct phase *phase) {
    if (!phase->result.decided_at)
        phase->result.decided_at = clock_since_boot();
}

static void enter_stage(struct phase *phase, enum stage stage, int64_t deadline) {
    note_decision(phase);
    phase->stage = stage;
    phase->stage_deadline = deadline;
}

static void terminate_tree(struct phase *phase, int64_t now) {
    send_signal(-phase->main, SIGTERM);
    phase->kill_time = now + phase->keeper->spec->stop_grace;
    enter_stage(phase, GROUP_SIGNALLED, min_i64(now + SCAN_DELAY, phase->kill_time));
}

/* A program that saves on SIGTERM needs its workers and its `tee` meanwhile. The shells above it
 * are paused, or they would go on to their next command as if it had finished. */
static void stop_tree(struct phase *phase, int64_t now) {
    OWNED(processes_clear) struct processes tree = {0}, wrappers = {0};
    if (phase->kind == PHASE_COMMAND)
        tree = keeper_processes(phase->keeper);
    handlers_of_stop(&tree, &phase->handlers, &wrappers);
    if (!phase->handlers.count) {
        terminate_tree(phase, now);
        return;
    }
    processes_signal(&wrappers, SIGSTOP);
    processes_signal(&phase->handlers, SIGTERM);
    processes_signal(&phase->handlers, SIGCONT);
    phase->kill_time = now + phase->keeper->spec->stop_grace;
    enter_stage(phase, HANDLERS_SIGNALLED, min_i64(now + SCAN_DELAY, phase->kill_time));
}

static void await_handlers(struct phase *phase, int64_t now) {
    bool remain = processes_remain(&phase->handlers);
    if (remain && now < phase->kill_time) {
        phase->stage_deadline = min_i64(now + SCAN_DELAY, phase->kill_time);
        return;
    }
    phase->result.was_killed |= remain;
    processes_signal(&phase->handlers, SIGKILL);
    terminate_tree(phase, now);
}

static void kill_tree(struct phase *phase, int64_t now) {
    phase->result.was_killed = true;
    if (phase->keeper->cgroup)
        cgroup_kill(phase->keeper->cgroup);
    /* Once the main process is reaped and its group is empty, the number may be another's. */
    if (!phase->main_ended)
        kill(-phase->main, SIGKILL);
    if (phase->stage != KILLING)
        phase->kill_time = now;
    if (phase->stage == KILLING || phase->main_ended)
        signal_descendants(phase, SIGKILL);
    if (now - phase->kill_time > KILL_TIMEOUT && !phase->complained) {
        keeper_note(phase->keeper, "Some processes do not end although they were killed; they may "
                                   "be stuck in a driver or a file system. Still waiting.");
        phase->complained = true;
    }
    /* Repeat for processes forked meanwhile, backing off for one that is stuck in a driver. */
    int64_t pause = min_i64(max_i64(now - phase->kill_time, SCAN_DELAY), 5 * SECOND);
    enter_stage(phase, KILLING, now + pause);
}

static void take_next_step(struct phase *phase, int64_t now) {
    if (phase->stage == LINGERING) {
        /* Ray's own processes are meant to end so. */
        if (phase->kind == PHASE_COMMAND && !text_equal(phase->keeper->spec->launcher, "ray"))
            keeper_note(phase->keeper, "The command has ended; stopping the processes that it "
                                       "left behind. End a script with `wait` to let them finish.");
        terminate_tree(phase, now);
    } else if (phase->stage == HANDLERS_SIGNALLED) {
        await_handlers(phase, now);
    } else if (phase->stage == GROUP_SIGNALLED) {
        signal_descendants(phase, SIGTERM);
        enter_stage(phase, ALL_SIGNALLED, phase->kill_time);
    } else {
        kill_tree(phase, now);
    }
}

static int64_t limit_at(const struct phase *phase) {
    int64_t limit = phase->kind == PHASE_COMMAND ? phase->keeper->time_limit : phase->timeout;
    return limit && phase->stage == RUNNING ? phase->started + limit : NEVER;
}

static int64_t time_is_up_at(const struct phase *phase) {
    return max_i64(limit_at(phase), phase->keeper->stacks.holds_until);
}

static int64_t warning_time(const struct phase *phase) {
    bool may_warn = phase->kind == PHASE_COMMAND && phase->stage == RUNNING;
    int64_t age = may_warn ? warning_due_at(phase->keeper, &phase->warning) : NEVER;
    return age == NEVER ? NEVER : phase->started + age;
}

/* Its time limit still holds meanwhile. */
static bool is_being_warned(struct phase *phase, int64_t now) {
    return phase->kind == PHASE_COMMAND && now < time_is_up_at(phase) &&
           warning_delays_stop(phase->keeper, &phase->warning, now - phase->started);
}

static int64_t warning_end(const struct phase *phase) {
    bool is_warned = phase->warning.stop_at && phase->stage == RUNNING;
    return is_warned ? phase->started + phase->warning.stop_at : NEVER;
}

static bool extend_after_store_wait(struct phase *phase, int64_t now) {
    const json_t *variables = phase->keeper->launch_plan->setup_variables;
    int64_t age = phase->kind == PHASE_SETUP
                      ? store_wait_age(json_get_text(variables, STORE_WAIT_VARIABLE))
                      : INT64_MAX;
    int64_t timeout =
        max_i64(phase->keeper->spec->runtime_env.setup_timeout, LEAST_AFTER_STORE_WAIT);
    if (age >= timeout || age > now - phase->started)
        return false;
    phase->timeout = now - phase->started - age + timeout;
    return true;
}

static void advance(struct phase *phase, int64_t now) {
    const struct keeper *keeper = phase->keeper;
    bool is_stoppable = phase->kind != PHASE_VERIFY && phase->kind != PHASE_UPLOAD;
    bool must_die =
        keeper->drop ? phase->kind != PHASE_VERIFY : is_stoppable && keeper->over_memory;
    if (must_die && phase->stage != KILLING) {
        if (phase->stage == RUNNING && !phase->main_ended)
            phase->result.cause = keeper->drop ? CAUSE_STOPPED : CAUSE_MEMORY;
        kill_tree(phase, now);
    } else if (phase->stage != RUNNING) {
        if (now >= phase->stage_deadline)
            take_next_step(phase, now);
    } else if (phase->main_ended) {
        enter_stage(phase, LINGERING, now + LINGER_TIME);
    } else if (is_stoppable && keeper_is_stopped(keeper)) {
        phase->result.cause = CAUSE_STOPPED;
        if (!is_being_warned(phase, now))
            stop_tree(phase, now);
    } else if (phase->kind == PHASE_UPLOAD && keeper->terminated && !phase->timeout) {
        phase->timeout = now - phase->started + SHUTDOWN_TIMEOUT;
    } else if (now >= time_is_up_at(phase) && !extend_after_store_wait(phase, now)) {
        phase->result.cause = CAUSE_TIME;
        stop_tree(phase, now);
    }
}

/* False once no descendant is left: as a subreaper, we are the parent of every orphan. */
static bool reap(struct phase *phase) {
    struct keeper *keeper = phase->keeper;
    int status;
    struct rusage usage;
    pid_t pid;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        streams_note_reaped(keeper, pid);
        if (pid == phase->main && !phase->main_ended) {
            phase->main_ended = true;
            phase->result.status = status;
            if (phase->stage == RUNNING &&
                warning_holds(keeper, &phase->warning, clock_monotonic() - phase->started))
                phase->result.cause = CAUSE_WARNED;
            note_decision(phase);
        }
        if (phase->kind == PHASE_COMMAND) {
            keeper->cpu_time += cpu_time_of(&usage);
            keeper->peak_memory = max_i64(keeper->peak_memory, usage.ru_maxrss * KIB);
        }
    }
    return pid == 0 && !(phase->main_ended && streams_are_alone(keeper));
}

/* Memory */

static bool needs_sampling(const struct phase *phase) {
    return phase->kind == PHASE_COMMAND && phase->stage != KILLING && !phase->keeper->cgroup &&
           phase->keeper->memory_limit;
}

static int64_t memory_of(const struct proc_stat *tree, size_t count) {
    int64_t used = 0;
    for (size_t i = 0; i < count; i++)
        used += is_attendant(&tree[i], getpid()) ? 0 : proc_memory_share(&tree[i]);
    return used;
}

/* The worker samples all its runs in one pass. Only while no worker runs does each keeper sample
 * for itself, and then for a thousandth of its time. */
static void sample_memory(struct phase *phase, int64_t now) {
    struct keeper *keeper = phase->keeper;
    int64_t cpu_before = proc_cpu_time(getpid());
    OWNED(drop_memory) struct proc_stat *tree = NULL;
    size_t count = proc_descendants(getpid(), NULL, 0, &tree);
    int64_t cost = (proc_cpu_time(getpid()) - cpu_before) / NANOSECONDS_PER_MILLISECOND;
    int64_t used = memory_of(tree, count);
    if (used > keeper->memory_limit) /* Shares shift while processes come and go. */
        used = min_i64(used, memory_of(tree, count));
    keeper->peak_memory = max_i64(keeper->peak_memory, used);
    if (used > keeper->memory_limit)
        keeper->over_memory = used;
    phase->sample_time = now + max_i64(SECOND, min_i64(1000 * cost, MINUTE));
}

/* A pipe without a reader polls as an error. */
static bool worker_is_away(const struct keeper *keeper) {
    return poll(&(struct pollfd){.fd = keeper->wake}, 1, 0) > 0;
}

/* The loop */

static bool merge_output(struct phase *phase, bool has_out, bool has_errors) {
    return output_merge(phase->keeper, &phase->merger, &phase->outputs[0], &phase->outputs[1],
                        has_out, has_errors);
}

static void finish_outputs(struct phase *phase) {
    for (int i = 0; i < MOST_BLOCKS_AT_END && merge_output(phase, true, true); i++)
        continue;
    merge_output(phase, false, false);
    buffer_clear(&phase->merger.held);
    for (size_t i = 0; i < COUNT_OF(phase->outputs); i++)
        output_finish(phase->keeper, &phase->outputs[i]);
}

static void wait_for_event(struct phase *phase) {
    struct keeper *keeper = phase->keeper;
    bool watch_worker = needs_sampling(phase) && phase->sample_time == NEVER;
    struct pollfd watched[] = {{.fd = phase->outputs[0].fd, .events = POLLIN},
                               {.fd = phase->outputs[1].fd, .events = POLLIN},
                               {.fd = phase->outputs[WATCHER_OUTPUT].fd, .events = POLLIN},
                               {.fd = keeper->signals, .events = POLLIN},
                               {.fd = watch_worker ? keeper->wake : -1},
                               {.fd = keeper->gang.link_events, .events = POLLIN}};
    int64_t deadline = min_i64(min_i64(time_is_up_at(phase), phase->stage_deadline),
                               min_i64(phase->reserve_time, phase->sample_time));
    deadline = min_i64(deadline, min_i64(phase->connectivity_time, phase->wake_time));
    if (phase->kind == PHASE_COMMAND)
        deadline = min_i64(deadline, min_i64(phase->stacks_time, phase->ray_time));
    deadline = min_i64(deadline, warning_end(phase));
    deadline = phase->merger.held.size ? 0 : min_i64(deadline, warning_time(phase));
    deadline = min_i64(deadline, curves_tend(keeper, clock_monotonic()));
    deadline = min_i64(deadline, output_watch_tend(keeper, clock_monotonic()));
    if (phase->outputs[WATCHER_OUTPUT].fd < 0)
        deadline = min_i64(deadline, phase->checkpoint_time);
    poll(watched, COUNT_OF(watched), (int)min_i64(max_i64(deadline - clock_monotonic(), 0), DAY));
    if (watched[0].revents || watched[1].revents || phase->merger.held.size)
        merge_output(phase, watched[0].revents, watched[1].revents);
    if (watched[WATCHER_OUTPUT].revents)
        output_copy(keeper, &phase->outputs[WATCHER_OUTPUT]);
    if (watched[3].revents && keeper_take_signals(keeper) && phase->kind == PHASE_COMMAND) {
        results_relay_progress(keeper);
        curves_check_file(keeper);
    }
    if (watched[4].revents)
        phase->sample_time = clock_monotonic() + SECOND;
    if (watched[5].revents)
        links_take_events(keeper);
}

/* Also starts it again, should it be killed. */
static void tend_watcher(struct phase *phase, int64_t now) {
    struct output *output = &phase->outputs[WATCHER_OUTPUT];
    phase->checkpoint_time = watcher_next_look(phase->started, now);
    if (phase->stage != RUNNING || !watcher_is_needed(phase->keeper))
        return;
    output_finish(phase->keeper, output);
    OWNED(drop_fd) int fd = output_open(phase->keeper, output, LOG_SETUP);
    watcher_start(phase->keeper, phase->started, fd);
}

static void run_timers(struct phase *phase, int64_t now) {
    if (phase->kind == PHASE_COMMAND)
        phase->stacks_time = keeper_stacks_before_limit(phase->keeper, limit_at(phase), now);
    if (now >= warning_time(phase) && now < time_is_up_at(phase))
        warning_send(phase->keeper, &phase->warning, now - phase->started);
    if (now >= phase->checkpoint_time && phase->outputs[WATCHER_OUTPUT].fd < 0)
        tend_watcher(phase, now);
    if (now >= phase->ray_time) {
        phase->ray_time = watcher_next_look(phase->started, now);
        ray_logs_tend(phase->keeper);
    }
    if (now >= phase->wake_time) {
        if (phase->keeper->owes_wake)
            keeper_wake_worker(phase->keeper, WAKE_RECORD);
        phase->wake_time = NEVER;
    }
    if (now >= phase->reserve_time) {
        /* Preallocate room to record the end on a full disk. Delayed, so that short runs skip
         * it. */
        fallocate(phase->keeper->record, FALLOC_FL_KEEP_SIZE, phase->keeper->record_offset,
                  RECORD_RESERVE);
        phase->reserve_time = NEVER;
    }
    if (now >= phase->sample_time) {
        phase->sample_time = NEVER;
        if (needs_sampling(phase) && worker_is_away(phase->keeper))
            sample_memory(phase, now);
    }
    if (now >= phase->connectivity_time) {
        int64_t pause = gang_connectivity_check(phase->keeper, now - phase->started);
        /* The scan is slow on a node with many sockets, and the output waits meanwhile. */
        phase->connectivity_time = pause ? clock_next_turn(now, pause, 10) : NEVER;
    }
}

static void supervise(struct phase *phase) {
    phase->started = clock_monotonic();
    phase->reserve_time = phase->started + SECOND;
    if (phase->kind == PHASE_COMMAND)
        warning_note_if_idle(phase->keeper);
    if (phase->kind == PHASE_COMMAND)
        phase->checkpoint_time = phase->ray_time =
            watcher_next_look(phase->started, phase->started);
    while (reap(phase)) {
        int64_t now = clock_monotonic();
        run_timers(phase, now);
        advance(phase, now);
        wait_for_event(phase);
    }
}

static bool start(struct phase *phase, struct spawn spawn, struct spawn_failure *failure) {
    bool is_command = phase->kind == PHASE_COMMAND;
    OWNED(drop_fd)
    int first = output_open(phase->keeper, &phase->outputs[0], is_command ? LOG_STDOUT : LOG_SETUP);
    OWNED(drop_fd)
    int second = is_command ? output_open(phase->keeper, &phase->outputs[1], LOG_STDERR) : -1;
    if (is_command || !spawn.stdout_fd)
        spawn.stdout_fd = first;
    spawn.namespaces = phase_is_the_jobs(phase->kind) ? &phase->keeper->streams.namespaces : NULL;
    spawn.stderr_fd = is_command ? second : first;
    *failure = (struct spawn_failure){.step = SPAWN_FORK, .error = errno};
    return spawn.stdout_fd >= 0 && spawn.stderr_fd >= 0 &&
           spawn_start(&spawn, &phase->main, failure);
}

static void record_start(struct phase *phase) {
    struct rusage setup;
    getrusage(RUSAGE_CHILDREN, &setup);
    struct record_entry entry = {.running = true,
                                 .in_cgroup = phase->keeper->cgroup != NULL,
                                 .setup_cpu_time = cpu_time_of(&setup),
                                 .started_at = clock_since_boot()};
    record_append(phase->keeper->record, &entry);
    phase->keeper->owes_wake = true;
    phase->wake_time = clock_monotonic() + WAKE_DELAY;
}

bool phase_run(struct keeper *keeper, enum phase_kind kind, const struct spawn *spawn,
               int64_t timeout, struct phase_result *result, struct spawn_failure *failure) {
    struct phase phase = {.keeper = keeper,
                          .kind = kind,
                          .timeout = timeout,
                          .outputs = {{.fd = -1}, {.fd = -1}, {.fd = -1}},
                          .checkpoint_time = NEVER,
                          .ray_time = NEVER,
                          .stage_deadline = NEVER,
                          .wake_time = NEVER,
                          .sample_time = NEVER,
                          .connectivity_time = kind == PHASE_COMMAND ? 0 : NEVER};
    bool started = start(&phase, *spawn, failure);
    if (started && kind == PHASE_COMMAND) {
        keeper->cgroup = spawn->cgroup;
        streams_open(keeper, spawn);
        record_start(&phase);
    }
    if (started && kind == PHASE_HOLD) {
        streams_open(keeper, spawn);
        keeper_record(keeper, &keeper->hold_entry);
    }
    if (started)
        supervise(&phase);
    streams_close(keeper);
    watcher_stop(keeper, phase.outputs[WATCHER_OUTPUT].fd);
    finish_outputs(&phase);
    processes_clear(&phase.handlers);
    *result = phase.result;
    return started;
}
