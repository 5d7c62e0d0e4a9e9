#include "keeper/setup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"
#include "keeper/beneath.h"
#include "keeper/folders.h"
#include "protocol/launch.h"

#define DEFAULT_TIMEOUT (30 * MINUTE)
#define REQUEST RUN_SETUP "/request.json"
#define RESULT RUN_SETUP "/result.json"
#define LARGEST_RESULT (16 * MIB)

static const json_t *setup_of(const struct keeper *keeper) {
    return json_object_get(keeper->plan, "setup");
}

static int64_t timeout_of(const struct keeper *keeper) {
    const json_t *environment = json_object_get(keeper->spec, "runtime_env");
    if (!json_object_get(environment, "setup_timeout"))
        return DEFAULT_TIMEOUT;
    return json_get_thousandths(environment, "setup_timeout");
}

static struct spawn spawn_of(const struct keeper *keeper, const json_t *argv) {
    return (struct spawn){.argv = argv,
                          .variables = json_object_get(setup_of(keeper), "variables"),
                          .account = json_object_get(keeper->plan, "account"),
                          .folder = keeper->folder,
                          .ours = true};
}

static bool write_request(const struct keeper *keeper, struct error *err) {
    if (!folders_make(keeper, RUN_SCRATCH, err) || !folders_make(keeper, RUN_SETUP, err))
        return false;
    /* The folder is the account's already, and so another of its jobs could swap what is in it. */
    OWNED(drop_memory) char *text = json_to_text(json_object_get(setup_of(keeper), "request"));
    OWNED(drop_fd)
    int fd = openat(keeper->log.folder, REQUEST, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !write_all(fd, text, strlen(text)) ||
        (keeper->uid != geteuid() && fchown(fd, keeper->uid, keeper->gid) != 0))
        return fail_errno(err, "The node cannot write to %s", keeper->folder);
    return true;
}

/* Both files hold secrets, so neither stays. */
static json_t *take_result(const struct keeper *keeper) {
    OWNED(buffer_clear) struct buffer text = {0};
    beneath_read(keeper->log.folder, RESULT, keeper->uid, LARGEST_RESULT, &text, NULL);
    unlinkat(keeper->log.folder, REQUEST, 0);
    unlinkat(keeper->log.folder, RESULT, 0);
    return json_loadb(buffer_text(&text), text.size, 0, NULL);
}

static bool judge(const struct keeper *keeper, const struct phase_result *ended,
                  const json_t *result, struct verdict *verdict) {
    const json_t *failure = json_object_get(result, "failure");
    if (ended->cause == CAUSE_STOPPED) {
        verdict_of_stop(keeper, verdict);
        return false;
    }
    if (ended->cause == CAUSE_TIME) {
        verdict->hint = xstrdup("If the installer was still making progress, raise "
                                "runtime_env.setup_timeout; if it was silent, check that the node "
                                "can reach the package index.");
        return verdict_fail(verdict, "setup",
                            xasprintf("Setup was stopped at its setup_timeout of %s.",
                                      format_duration(timeout_of(keeper)).text));
    }
    if (json_get_text(failure, "message")) {
        verdict->hint = xstrdup(json_get_text(failure, "hint"));
        verdict->log_tail = xstrdup(json_get_text(failure, "log_tail"));
        return verdict_fail(verdict, "setup", xstrdup(json_get_text(failure, "message")));
    }
    if (WIFSIGNALED(ended->status))
        return verdict_fail(
            verdict, "setup",
            xasprintf("Setup was killed by %s.", signal_name(WTERMSIG(ended->status))));
    if (ended->status != 0 || !json_get_text(result, "folder") ||
        !json_object_size(json_object_get(result, "variables")))
        return verdict_fail(
            verdict, "setup",
            xasprintf("Setup exited with code %d and left no result.", WEXITSTATUS(ended->status)));
    return true;
}

bool setup_run(struct keeper *keeper, json_t **result, struct verdict *verdict) {
    struct error err;
    if (!write_request(keeper, &err)) {
        verdict->node_fault = true;
        return verdict_fail(verdict, "launch", xstrdup(err.message));
    }
    OWNED(drop_json)
    json_t *argv = json_pack("[s, s+, s+]", json_get_text(setup_of(keeper), "program"),
                             keeper->folder, "/" REQUEST, keeper->folder, "/" RESULT);
    struct spawn spawn = spawn_of(keeper, argv);
    struct phase_result ended;
    struct spawn_failure failure;
    bool started = phase_run(keeper, PHASE_SETUP, &spawn, timeout_of(keeper), &ended, &failure);
    OWNED(drop_json) json_t *written = take_result(keeper);
    if (!started) {
        verdict->node_fault = spawn_is_node_fault(&spawn, &failure);
        return verdict_fail(verdict, "launch", spawn_describe(&spawn, &failure));
    }
    if (!judge(keeper, &ended, written, verdict))
        return false;
    *result = TAKE(written);
    return true;
}

void setup_verify(struct keeper *keeper, const json_t *folders) {
    OWNED(drop_json)
    json_t *argv = json_pack("[s, s]", json_get_text(setup_of(keeper), "program"), "--verify");
    for (size_t i = 0; i < json_array_size(folders); i++)
        if (json_is_string(json_array_get(folders, i)))
            json_array_append(argv, json_array_get(folders, i));
    struct spawn spawn = spawn_of(keeper, argv);
    struct phase_result ended;
    struct spawn_failure failure;
    if (!phase_run(keeper, PHASE_VERIFY, &spawn, 10 * MINUTE, &ended, &failure) || ended.status)
        keeper_note(keeper, "Could not check whether the job has changed its cached environment.");
}
