/* `jobsubmit up` and `down`. */
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/connection/endpoint.h"
#include "cli/show/describe.h"
#include "cli/terminal/details.h"
#include "cli/up/folder.h"
#include "cli/up/local_service.h"

#define POLL_INTERVAL 20

/* " --dir DIR", if that was needed to name it. */
static char *dir_flag(const struct cli *cli, const char *dir) {
    struct buffer text = {0};
    if (cli->options.up.dir) {
        buffer_add_text(&text, " --dir ");
        text_add_shell_word(&text, dir);
    }
    return buffer_take(&text);
}

static void remember_folder(const struct cli *cli, const char *dir) {
    OWNED(drop_memory) char *link = latest_up_link();
    OWNED(drop_memory) char *folder = path_parent(link);
    struct error ignored;
    if (!cli->options.up.dir || getenv("JOBSUBMIT_DIR") || !folder_make(folder, 0700, &ignored))
        return;
    unlink(link);
    if (symlink(dir, link) != 0)
        say("To use it, set JOBSUBMIT_DIR=%s.", dir);
}

static void note_if_shadowed(const char *dir, const struct endpoint *ours) {
    OWNED(endpoint_clear) struct endpoint chosen = {0};
    struct error ignored;
    if (endpoint_find(&(struct connection_options){0}, &chosen, &ignored) &&
        text_equal(chosen.url, ours->url))
        return;
    OWNED(buffer_clear) struct buffer quoted = {0};
    text_add_shell_word(&quoted, dir);
    say("Your commands go to another server. To use this one: `%sexport JOBSUBMIT_DIR=%s`",
        getenv("JOBSUBMIT_URL") ? "unset JOBSUBMIT_URL JOBSUBMIT_TOKEN; " : "", quoted.data);
}

static void announce(const struct cli *cli, const char *dir, bool was_running) {
    OWNED(endpoint_clear) struct endpoint endpoint = {0};
    OWNED(drop_memory) char *token_file = path_join(dir, TOKEN_FILE);
    OWNED(drop_memory) char *flag = dir_flag(cli, dir);
    if (!endpoint_of_dir(dir, &endpoint))
        return;
    remember_folder(cli, dir);
    if (cli->options.json) {
        OWNED(drop_json)
        json_t *facts =
            json_pack("{s:s, s:o, s:o, s:b}", "url", endpoint.url, "dir", json_text(dir),
                      "token_file", json_text(token_file), "was_running", was_running);
        print_json(facts);
    } else {
        print_text(stdout, BOLD, "jobsubmit is %s at %s", was_running ? "already up" : "up",
                   endpoint.url);
        putchar('\n');
        detail_text("jobs and logs", dir);
        detail_text("admin token", token_file);
        detail_text("try it", "jobsubmit run -- echo hello");
        detail_owned("stop it",
                     xasprintf("%sjobsubmit down%s",
                               was_running || cli->options.up.detach ? "" : "Ctrl-C, or ", flag));
        if (was_running)
            puts("It keeps the flags that it was started with; to change them, stop it first.");
    }
    fflush(stdout);
    note_if_shadowed(dir, &endpoint);
}

/* Takes the lock, unless a service is or comes up; one that is starting or stopping is awaited. */
static bool becomes_supervisor(const char *dir, int lock) {
    OWNED(drop_memory) char *endpoint_file = path_join(dir, ENDPOINT_FILE);
    for (; !up_folder_lock(lock); clock_sleep(POLL_INTERVAL))
        if (file_exists(endpoint_file))
            return false;
    return true;
}

/* What a detached supervisor tells the command that waits for it. */
struct outcome {
    bool started, was_running;
    struct error error;
};

/* `report` is a pipe to that command, or -1. */
static bool serve(const struct cli *cli, const char *dir, int lock, int report, struct error *err) {
    struct outcome outcome = {.was_running = !becomes_supervisor(dir, lock)};
    struct local_service service;
    if (!outcome.was_running) {
        log_set_program("jobsubmit up");
        supervisor_block_signals();
        outcome.started = local_service_start(&service, dir, cli, &outcome.error);
        if (!outcome.started)
            local_service_stop(&service);
    }
    if (report >= 0) {
        write_all(report, &outcome, sizeof outcome);
        close(report);
    } else if (outcome.started || outcome.was_running) {
        announce(cli, dir, outcome.was_running);
    }
    if (outcome.started) {
        if (chdir("/") != 0) /* So that it holds no mount busy. */
            log_warning("Cannot leave the current folder.");
        supervisor_run(&service.supervisor);
        log_info("Stopping. Running jobs go on, and the next `jobsubmit up` takes them back.");
        local_service_stop(&service);
    }
    *err = outcome.error;
    return outcome.started || outcome.was_running;
}

/* Daemonizes: detaches from the terminal, and closes inherited pipes so that their readers see EOF.
 */
static void leave_caller(int log, int lock, int report) {
    setsid();
    OWNED(drop_fd) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        if (fd != lock && fd != report && fd != nothing)
            close(fd);
}

static bool detach(const struct cli *cli, const char *dir, int lock, struct error *err) {
    OWNED(drop_memory) char *log_path = path_join(dir, "logs/up.log");
    OWNED(drop_fd) int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int ends[2];
    if (log < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "Cannot write %s", log_path);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        leave_caller(log, lock, ends[1]);
        _exit(serve(cli, dir, lock, ends[1], err) ? 0 : 1);
    }
    close(ends[1]);
    OWNED(drop_fd) int report = ends[0];
    struct outcome outcome;
    if (child < 0)
        return fail_errno(err, "Cannot start the service");
    if (TEMP_FAILURE_RETRY(read(report, &outcome, sizeof outcome)) != sizeof outcome)
        return fail(err, ERROR_INTERNAL, "The service ended while it started. See %s.", log_path);
    *err = outcome.error;
    if (outcome.started || outcome.was_running)
        announce(cli, dir, outcome.was_running);
    return outcome.started || outcome.was_running;
}

bool command_up(struct cli *cli, struct error *err) {
    OWNED(drop_memory) char *dir = service_folder(cli->options.up.dir);
    OWNED(drop_fd) int lock = -1;
    if (!up_folder_open(dir, &lock, err))
        return false;
    return cli->options.up.detach ? detach(cli, dir, lock, err) : serve(cli, dir, lock, -1, err);
}

static int64_t count_running_jobs(const char *dir) {
    OWNED(endpoint_clear) struct endpoint endpoint = {0};
    if (!endpoint_of_dir(dir, &endpoint))
        return 0;
    struct client *client = endpoint_connect(&endpoint);
    struct client_request request = {.method = "GET", .path = "/cluster", .silence = 2 * SECOND};
    OWNED(client_reply_clear) struct client_reply reply = {0};
    OWNED(drop_json) json_t *cluster = NULL;
    struct error ignored;
    if (client_send(client, &request, &reply, &ignored))
        client_reply_json(client, &reply, &cluster, &ignored);
    client_free(client);
    return json_get_integer(cluster, "running");
}

static bool stop_service(const char *dir, bool *was_running, struct error *err) {
    OWNED(drop_memory) char *lock_path = path_join(dir, "lock");
    OWNED(drop_memory) char *endpoint_file = path_join(dir, ENDPOINT_FILE);
    OWNED(drop_fd) int lock = open(lock_path, O_RDWR | O_CLOEXEC);
    if (lock < 0)
        return errno == ENOENT ||
               fail_errno(err, "Only who started the service can stop it. Cannot open %s",
                          lock_path);
    pid_t supervisor = up_folder_holder(lock);
    if (supervisor < 0)
        return fail(err, ERROR_CONFLICT,
                    "The service in %s was started on another machine or in another container. "
                    "Stop it there.",
                    dir);
    if (supervisor && kill(supervisor, SIGTERM) != 0 && errno != ESRCH)
        return fail_errno(err, "Cannot stop process %d, which runs the service", (int)supervisor);
    while (supervisor && up_folder_holder(lock) == supervisor)
        clock_sleep(POLL_INTERVAL);
    *was_running = supervisor != 0;
    if (up_folder_lock(lock)) {
        *was_running = supervisor_stop_orphans(dir) || *was_running;
        unlink(endpoint_file);
    }
    return true;
}

static void say_none_runs(const char *dir) {
    OWNED(drop_memory) char *link = latest_up_link();
    OWNED(endpoint_clear) struct endpoint other = {0};
    print_paragraph(stdout, 0, "No service is running in %s.", dir);
    if (endpoint_of_dir(link, &other) && other.local_dir) {
        OWNED(buffer_clear) struct buffer quoted = {0};
        text_add_shell_word(&quoted, other.local_dir);
        print_paragraph(stdout, 0, "There is one elsewhere, which `jobsubmit down --dir %s` stops.",
                        quoted.data);
    }
}

bool command_down(struct cli *cli, struct error *err) {
    OWNED(drop_memory) char *dir = service_folder(cli->options.up.dir);
    OWNED(drop_memory) char *flag = dir_flag(cli, dir);
    int64_t running = count_running_jobs(dir);
    bool was_running = false;
    if (!stop_service(dir, &was_running, err))
        return false;
    if (cli->options.json) {
        OWNED(drop_json)
        json_t *facts = json_pack("{s:o, s:b, s:I}", "dir", json_text(dir), "was_running",
                                  was_running, "running_jobs", (json_int_t)running);
        print_json(facts);
    } else if (!was_running) {
        say_none_runs(dir);
    } else {
        print_paragraph(stdout, 0, "jobsubmit is down. Its jobs are kept in %s.", dir);
        if (running)
            print_paragraph(stdout, 0,
                            "%lld job%s still running, until `jobsubmit up%s` takes %s back.",
                            (long long)running, running == 1 ? " is" : "s are", flag,
                            running == 1 ? "it" : "them");
    }
    return true;
}
