/* Starting, restarting and stopping children. */
#include "cli/up/supervisor.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/json.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/process.h"
#include "base/text.h"

#define RECORD_FILE "processes.json"
#define POLL_INTERVAL 10
#define START_TIMEOUT (10 * MINUTE) /* Recovery after a crash, or a migration, can be slow. */
#define STOP_TIMEOUT (30 * SECOND)
#define LONGEST_BACKOFF (5 * SECOND)
#define MAX_LOG_SIZE (16 * MIB)
#define QUOTED_LOG_SIZE 600

static sigset_t awaited_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    /* Keep ignoring SIGHUP under nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

void supervisor_block_signals(void) {
    sigset_t signals = awaited_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
}

static void await_signal(struct supervisor *supervisor, int64_t timeout) {
    sigset_t signals = awaited_signals();
    struct timespec limit = {timeout / SECOND, timeout % SECOND * 1000000};
    int number = sigtimedwait(&signals, NULL, &limit);
    if (number > 0 && number != SIGCHLD)
        supervisor->told_to_stop = true;
}

/* The boot and the start time, which tell a process from a later one with its number; NULL once it
 * has ended. */
static char *identity_of(pid_t pid) {
    struct proc_stat process;
    if (!proc_read_stat(pid, &process) || process.state == 'Z')
        return NULL;
    return xasprintf("%s %lld", proc_boot_id().text, (long long)process.start);
}

static void record_children(const struct supervisor *supervisor) {
    OWNED(drop_json) json_t *record = json_array();
    for (size_t i = 0; i < supervisor->count; i++) {
        const struct child *child = &supervisor->children[i];
        OWNED(drop_memory) char *identity = child->pid ? identity_of(child->pid) : NULL;
        if (identity)
            json_array_append_new(record, json_pack("{s:s, s:i, s:s, s:i}", "name", child->name,
                                                    "pid", (int)child->pid, "identity", identity,
                                                    "stop_signal", child->stop_signal));
    }
    OWNED(drop_memory) char *path = path_join(supervisor->dir, RECORD_FILE);
    OWNED(drop_memory) char *text = json_to_text(record);
    struct error err;
    if (!file_replace(path, text, strlen(text), 0600, false, &err))
        log_warning("%s", err.message);
}

static bool is_alive(pid_t pid, const char *identity) {
    OWNED(drop_memory) char *current = identity_of(pid);
    return current && text_equal(current, identity);
}

static void stop_process(pid_t pid, const char *identity, int stop_signal) {
    int64_t deadline = clock_monotonic() + STOP_TIMEOUT;
    kill(pid, stop_signal);
    for (; is_alive(pid, identity); clock_sleep(POLL_INTERVAL))
        if (clock_monotonic() > deadline)
            kill(pid, SIGKILL);
}

bool supervisor_stop_orphans(const char *dir) {
    OWNED(drop_memory) char *path = path_join(dir, RECORD_FILE);
    OWNED(drop_json) json_t *record = json_load_file(path, 0, NULL);
    bool found = false;
    for (size_t i = json_array_size(record); i-- > 0;) {
        const json_t *entry = json_array_get(record, i);
        pid_t pid = (pid_t)json_get_integer(entry, "pid");
        if (pid > 0 && is_alive(pid, json_get_text(entry, "identity"))) {
            stop_process(pid, json_get_text(entry, "identity"),
                         (int)json_get_integer(entry, "stop_signal"));
            found = true;
        }
    }
    unlink(path);
    return found;
}

static char *log_path(const struct supervisor *supervisor, const struct child *child) {
    return xasprintf("%s/logs/%s.log", supervisor->dir, child->name);
}

static bool start_child(struct supervisor *supervisor, struct child *child, struct error *err) {
    OWNED(drop_memory) char *path = log_path(supervisor, child);
    OWNED(drop_memory) char *older = xasprintf("%s.1", path);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > MAX_LOG_SIZE)
        rename(path, older);
    OWNED(drop_fd) int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_errno(err, "Cannot write %s", path);
    child->log_start = lseek(log, 0, SEEK_END);
    child->started = clock_monotonic();
    /* In a session of its own, so that Ctrl-C reaches only us, and they stop in order. */
    struct command command = {.argv = child->argv.items,
                              .envp = child->envp,
                              .folder = child->folder,
                              .user = child->user,
                              .stdout_fd = log,
                              .stderr_fd = log,
                              .own_session = true};
    if (!process_start(&command, &child->pid, err))
        return false;
    record_children(supervisor);
    return true;
}

/* Whether it has ended, and then how. */
static bool reap(struct child *child, struct short_text *how) {
    int status;
    if (!child->pid || waitpid(child->pid, &status, WNOHANG) <= 0)
        return false;
    child->pid = 0;
    child->finished = child->may_finish && status == 0;
    if (WIFSIGNALED(status))
        snprintf(how->text, sizeof how->text, "was killed by %s", signal_name(WTERMSIG(status)));
    else
        snprintf(how->text, sizeof how->text, "exited with status %d", WEXITSTATUS(status));
    return true;
}

static bool fail_quoting_log(const struct supervisor *supervisor, const struct child *child,
                             const char *how, struct error *err) {
    OWNED(drop_memory) char *path = log_path(supervisor, child);
    OWNED(drop_fd) int log = open(path, O_RDONLY | O_CLOEXEC);
    char tail[QUOTED_LOG_SIZE + 1] = "";
    off_t start = max_i64(child->log_start, lseek(log, 0, SEEK_END) - QUOTED_LOG_SIZE);
    if (pread(log, tail, QUOTED_LOG_SIZE, start) <= 0)
        return fail(err, ERROR_INTERNAL, "The %s %s, and said nothing.", child->name, how);
    char *whole_lines =
        start > child->log_start && strchr(text_trim(tail), '\n') ? strchr(tail, '\n') : tail;
    return fail(err, ERROR_INTERNAL, "The %s %s:\n%s\nIts log is %s", child->name, how,
                text_trim(whole_lines), path);
}

bool supervisor_add(struct supervisor *supervisor, struct child given,
                    bool (*is_ready)(void *context, pid_t pid), void *context, struct error *err) {
    struct child *child = &supervisor->children[supervisor->count++];
    *child = given;
    if (!start_child(supervisor, child, err))
        return false;
    while (!is_ready(context, child->pid)) {
        struct short_text how;
        await_signal(supervisor, POLL_INTERVAL);
        if (supervisor->told_to_stop)
            return fail(err, ERROR_INTERNAL, "The service was stopped while it started.");
        if (reap(child, &how))
            return fail_quoting_log(supervisor, child, "could not start", err);
        if (clock_monotonic() - child->started >
            (child->start_timeout ? child->start_timeout : START_TIMEOUT))
            return fail_quoting_log(supervisor, child, "did not become ready", err);
    }
    return true;
}

static void schedule_restart(struct child *child) {
    int64_t now = clock_monotonic();
    bool was_healthy = now - child->started > 2 * LONGEST_BACKOFF;
    child->backoff = was_healthy ? 0 : min_i64(child->backoff * 2 + 100, LONGEST_BACKOFF);
    child->restart_at = now + child->backoff;
}

static void check_child(struct supervisor *supervisor, struct child *child) {
    struct short_text how;
    struct error err;
    bool has_ended = reap(child, &how);
    if (has_ended && child->finished) {
        log_info("The %s has finished, as its flags ask.", child->name);
        child->restart_at = INT64_MAX;
    } else if (has_ended) {
        log_warning("The %s %s, and is started again; see %s/logs/%s.log.", child->name, how.text,
                    supervisor->dir, child->name);
        schedule_restart(child);
    }
    if (!child->pid && clock_monotonic() >= child->restart_at &&
        !start_child(supervisor, child, &err)) {
        log_error("%s", err.message);
        child->restart_at = clock_monotonic() + LONGEST_BACKOFF;
    }
}

void supervisor_run(struct supervisor *supervisor) {
    while (!supervisor->told_to_stop) {
        int64_t sleep = HOUR;
        for (size_t i = 0; i < supervisor->count; i++) {
            struct child *child = &supervisor->children[i];
            check_child(supervisor, child);
            if (!child->pid)
                sleep = min_i64(sleep, max_i64(child->restart_at - clock_monotonic(), 0));
        }
        await_signal(supervisor, sleep);
    }
}

void supervisor_stop(struct supervisor *supervisor) {
    while (supervisor->count > 0) {
        struct child *child = &supervisor->children[--supervisor->count];
        if (child->pid) {
            OWNED(drop_memory) char *identity = identity_of(child->pid);
            stop_process(child->pid, identity, child->stop_signal);
            process_wait(child->pid);
        }
        strings_clear(&child->argv);
    }
    OWNED(drop_memory) char *path = path_join(supervisor->dir, RECORD_FILE);
    unlink(path);
}
