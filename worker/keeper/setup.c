#include "keeper/setup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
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

int64_t setup_timeout(const struct keeper *keeper) {
    const json_t *environment = json_object_get(keeper->spec, "runtime_env");
    if (!json_object_get(environment, "setup_timeout"))
        return DEFAULT_TIMEOUT;
    return json_get_thousandths(environment, "setup_timeout");
}

static json_t *program(void) {
    OWNED(drop_memory) char *path = program_beside("jobsubmit-setup");
    return json_text(path);
}

static struct spawn spawn_of(const struct keeper *keeper, const json_t *argv) {
    return (struct spawn){.argv = argv,
                          .variables = json_object_get(keeper->plan, "own_variables"),
                          .account = json_object_get(keeper->plan, "account"),
                          .folder = keeper->folder,
                          .ours = true};
}

static bool write_request(const struct keeper *keeper, struct error *err) {
    if (!folders_make(keeper, RUN_SCRATCH, err) || !folders_make(keeper, RUN_SETUP, err))
        return false;
    /* The folder is the account's already, and so another of its jobs could swap what is in it. */
    OWNED(drop_memory) char *text = json_to_text(json_object_get(keeper->plan, "setup"));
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
                                      format_duration(setup_timeout(keeper)).text));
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
    json_t *argv = json_pack("[o, s+, s+]", program(), keeper->folder, "/" REQUEST, keeper->folder,
                             "/" RESULT);
    struct spawn spawn = spawn_of(keeper, argv);
    struct phase_result ended;
    struct spawn_failure failure;
    bool started = phase_run(keeper, PHASE_SETUP, &spawn, setup_timeout(keeper), &ended, &failure);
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
    json_t *argv = json_pack("[o, s]", program(), "--verify");
    for (size_t i = 0; i < json_array_size(folders); i++)
        if (json_is_string(json_array_get(folders, i)))
            json_array_append(argv, json_array_get(folders, i));
    struct spawn spawn = spawn_of(keeper, argv);
    struct phase_result ended;
    struct spawn_failure failure;
    if (!phase_run(keeper, PHASE_VERIFY, &spawn, 10 * MINUTE, &ended, &failure) || ended.status)
        keeper_note(keeper, "Could not check whether the job has changed its cached environment.");
}

static json_t *upload_request(const struct keeper *keeper, const char *output_dir,
                              const char *start_folder) {
    const json_t *plan = keeper->plan, *variables = json_object_get(plan, "variables");
    json_t *own_folders = json_pack(
        "[s, s+, s+, s, s]", output_dir, keeper->folder, "/" RUN_WORK, keeper->folder,
        "/" RUN_SCRATCH, json_get_text(plan, "temporary"), json_get_text(plan, "checkpoint"));
    return json_pack("{s:s?, s:s?, s:s?, s:s, s:s, s:O?, s:o}", "url",
                     json_get_text(variables, "JOBSUBMIT_SERVERS"), "token",
                     json_get_text(variables, "JOBSUBMIT_TOKEN"), "ca_file",
                     json_get_text(variables, "JOBSUBMIT_CA_FILE"), "output_dir", output_dir,
                     "start_folder", start_folder, "globs",
                     json_object_get(keeper->spec, "outputs"), "own_folders", own_folders);
}

static bool explain_upload(const struct phase_result *ended, int answer, struct error *err) {
    lseek(answer, 0, SEEK_SET);
    OWNED(drop_json) json_t *failure = json_loadfd(answer, 0, NULL);
    if (json_get_text(failure, "message"))
        return fail(err, json_get_bool(failure, "too_large") ? ERROR_TOO_LARGE : ERROR_INTERNAL,
                    "%s", json_get_text(failure, "message"));
    if (WIFSIGNALED(ended->status))
        return fail(err, ERROR_INTERNAL, "The upload was ended by %s.",
                    signal_name(WTERMSIG(ended->status)));
    return fail(err, ERROR_INTERNAL, "The upload exited with code %d.", WEXITSTATUS(ended->status));
}

bool setup_upload(struct keeper *keeper, const char *output_dir, const char *start_folder,
                  struct error *err) {
    OWNED(drop_json) json_t *request = upload_request(keeper, output_dir, start_folder);
    OWNED(drop_fd) int question = memfd_create("request", MFD_CLOEXEC);
    OWNED(drop_fd) int answer = memfd_create("answer", MFD_CLOEXEC);
    OWNED(drop_memory) char *text = json_to_text(request);
    if (question < 0 || answer < 0 || !write_all(question, text, strlen(text)) ||
        lseek(question, 0, SEEK_SET) != 0)
        return fail_errno(err, "The node cannot start the upload");
    OWNED(drop_json) json_t *argv = json_pack("[o, s]", program(), "--upload");
    struct spawn spawn = spawn_of(keeper, argv);
    spawn.stdin_fd = question;
    spawn.stdout_fd = answer;
    struct phase_result ended;
    struct spawn_failure failure;
    if (!phase_run(keeper, PHASE_UPLOAD, &spawn, 0, &ended, &failure)) {
        OWNED(drop_memory) char *why = spawn_describe(&spawn, &failure);
        return fail(err, ERROR_INTERNAL, "%s", why);
    }
    return ended.status == 0 || explain_upload(&ended, answer, err);
}
