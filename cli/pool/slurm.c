#include "cli/pool/slurm.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/connection/endpoint.h"

#define COMMAND_TIMEOUT (2 * MINUTE)

static void add_flag(struct buffer *script, const char *name, const char *value) {
    buffer_printf(script, " \\\n    --%s ", name);
    text_add_shell_word(script, value);
}

static void add_path_flag(struct buffer *script, const char *name, const char *path) {
    OWNED(drop_memory) char *absolute = path_absolute(path);
    add_flag(script, name, absolute);
}

static void add_shape(struct buffer *script, const struct pool_options *options) {
    buffer_printf(script, " \\\n    --cpus %lld --gpus %lld", (long long)options->cpus,
                  (long long)options->gpus);
    if (options->memory)
        buffer_printf(script, " --memory %lld", (long long)options->memory);
    buffer_printf(script, " --label pool=%s", options->name);
    for (size_t i = 0; i < options->labels.count; i++)
        add_flag(script, "label", options->labels.items[i]);
    for (size_t i = 0; i < options->resources.count; i++)
        add_flag(script, "resource", options->resources.items[i]);
}

static void add_worker_command(struct buffer *script, const struct pool_options *options,
                               const struct endpoint *endpoint, const char *dir) {
    OWNED(drop_memory)
    char *program = options->worker_program ? path_absolute(options->worker_program)
                                            : program_beside("jobsubmit-worker");
    OWNED(drop_memory) char *checkpoints = path_join(dir, "checkpoints");
    text_add_shell_word(script, program);
    buffer_printf(script, " --name \"%s-$SLURM_JOB_ID\" --dir \"$folder\"", options->name);
    add_flag(script, "server", options->server ? options->server : endpoint->url);
    add_path_flag(script, "token-file", options->worker_token_file);
    if (endpoint->ca_file)
        add_path_flag(script, "ca-file", endpoint->ca_file);
    add_flag(script, "checkpoint-root", checkpoints);
    add_shape(script, options);
    buffer_printf(script, " \\\n    --leave-when-idle %lldms --drain-after %lldms",
                  (long long)options->leave_when_idle, (long long)options->drain_after);
    for (size_t i = 0; i < options->worker_flags.count; i++) {
        buffer_add_text(script, " \\\n    ");
        text_add_shell_word(script, options->worker_flags.items[i]);
    }
}

static char *write_script(const struct pool_options *options, const struct endpoint *endpoint,
                          const char *dir) {
    struct buffer script = {0};
    buffer_add_text(&script, "#!/bin/bash\nset -e\n");
    for (size_t i = 0; i < options->prologue.count; i++)
        buffer_printf(&script, "%s\n", options->prologue.items[i]);
    /* With a trap for SIGTERM, bash waits for the worker before it removes the folder. */
    buffer_add_text(&script, "folder=$(mktemp -d \"${TMPDIR:-/tmp}/jobsubmit-XXXXXX\")\n"
                             "trap 'set +e; chmod -Rf u+rwX \"$folder\"; rm -rf \"$folder\"' EXIT\n"
                             "trap : TERM\n");
    add_worker_command(&script, options, endpoint, dir);
    buffer_add_byte(&script, '\n');
    return buffer_take(&script);
}

/* Of two flags sbatch takes the later: the user's refine the shape, but what the pool relies on to
 * find its jobs comes last. */
static void write_command(const struct pool_options *options, struct slurm *slurm) {
    struct strings *words = &slurm->sbatch;
    strings_add(words, "sbatch");
    strings_addf(words, "--cpus-per-task=%lld", (long long)options->cpus);
    if (options->gpus)
        strings_addf(words, "--gres=gpu:%lld", (long long)options->gpus);
    if (options->memory)
        strings_addf(words, "--mem=%lldM", (long long)((options->memory + MIB - 1) / MIB));
    strings_addf(words, "--time=%lld", (long long)((options->time + MINUTE - 1) / MINUTE));
    if (options->partition)
        strings_addf(words, "--partition=%s", options->partition);
    strings_extend(words, &options->sbatch_flags);
    strings_addf(words, "--job-name=%s", slurm->job_name);
    strings_addf(words, "--chdir=%s", slurm->dir);
    strings_split(words, "--output=logs/%j.log --nodes=1 --ntasks=1 --no-requeue --parsable", ' ');
    strings_add(words, slurm->script_path);
}

/* sbatch hands its whole environment to the job, which must not get the pool's own token. The
 * others take filters from variables, which could hide workers from us. */
static const char *const withheld_variables[] = {"JOBSUBMIT_TOKEN=", "SQUEUE_", "SCANCEL_", NULL};

void slurm_describe(const struct pool_options *options, const struct endpoint *endpoint,
                    struct slurm *out) {
    OWNED(drop_memory) char *data = service_folder(NULL);
    out->dir =
        options->dir ? path_absolute(options->dir) : xasprintf("%s/pool-%s", data, options->name);
    out->job_name = xasprintf("jobsubmit-%s", options->name);
    out->script_path = path_join(out->dir, "worker.sh");
    out->script = write_script(options, endpoint, out->dir);
    write_command(options, out);
    out->environment = environment_without(withheld_variables);
}

bool slurm_prepare(const struct slurm *slurm, struct error *err) {
    static const char *const commands[] = {"sbatch", "squeue", "scancel"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        OWNED(drop_memory) char *found = program_find(commands[i], NULL);
        if (!found)
            return fail(err, ERROR_NOT_FOUND,
                        "Slurm's %s is not on the PATH. Run the pool on a machine from which you "
                        "can submit to Slurm.",
                        commands[i]);
    }
    OWNED(drop_memory) char *logs = path_join(slurm->dir, "logs");
    return folder_make(logs, 0700, err) &&
           file_replace(slurm->script_path, slurm->script, strlen(slurm->script), 0700, false, err);
}

void slurm_clear(struct slurm *slurm) {
    free(slurm->dir);
    free(slurm->job_name);
    free(slurm->script_path);
    free(slurm->script);
    strings_clear(&slurm->sbatch);
    strings_clear(&slurm->environment);
}

/* Sites' plugins print noise on standard error, so that is captured apart, and read only after a
 * failure. */
static bool run(const struct slurm *slurm, char *const *argv, struct buffer *out,
                struct error *err) {
    OWNED(drop_fd) int complaints = -1;
    if (!file_temporary(&complaints, err))
        return false;
    struct command command = {.argv = argv,
                              .envp = slurm->environment.items,
                              .stderr_fd = complaints,
                              .timeout = COMMAND_TIMEOUT};
    int status;
    if (!process_capture(&command, false, out, &status, err))
        return false;
    if (status == 0)
        return true;
    char text[600] = "";
    if (pread(complaints, text, sizeof text - 1, 0) <= 0)
        return fail(err, ERROR_UNAVAILABLE, "%s exited with status %d.", argv[0], status);
    for (char *newline = text_trim(text); (newline = strchr(newline, '\n'));)
        *newline = ' ';
    return fail(err, ERROR_UNAVAILABLE, "%s", text);
}

/* Any state that we do not know holds an allocation, or may again. */
static enum slurm_phase phase_of(const char *state) {
    static const char *const ended[] = {"COMPLETED", "FAILED",        "CANCELLED",
                                        "TIMEOUT",   "NODE_FAIL",     "DEADLINE",
                                        "PREEMPTED", "OUT_OF_MEMORY", "BOOT_FAIL"};
    for (size_t i = 0; i < COUNT_OF(ended); i++)
        if (text_equal(state, ended[i]))
            return SLURM_ENDED;
    /* CONFIGURING: its node is being powered up, which must not count against --join-timeout. */
    return text_equal(state, "PENDING") || text_equal(state, "CONFIGURING") ? SLURM_PENDING
                                                                            : SLURM_RUNNING;
}

bool slurm_list(const struct slurm *slurm, struct slurm_job **jobs, size_t *count,
                struct error *err) {
    OWNED(drop_memory) char *user = xasprintf("--user=%u", getuid());
    OWNED(drop_memory) char *name = xasprintf("--name=%s", slurm->job_name);
    char *argv[] = {"squeue", "--noheader", "--all", "--states=all", "--format=%A|%T|%r",
                    user,     name,         NULL};
    OWNED(buffer_clear) struct buffer output = {0};
    OWNED(strings_clear) struct strings lines = {0};
    int64_t now = clock_monotonic();
    if (!run(slurm, argv, &output, err))
        return false;
    strings_split(&lines, buffer_text(&output), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        OWNED(strings_clear) struct strings fields = {0};
        strings_split(&fields, lines.items[i], '|');
        int64_t id;
        if (fields.count < 3 || !text_to_integer(fields.items[0], &id))
            continue;
        struct slurm_job *job = APPEND(*jobs, *count);
        *job = (struct slurm_job){.id = id, .phase = phase_of(fields.items[1]), .listed_at = now};
        text_copy(job->state, sizeof job->state, fields.items[1]);
        text_copy(job->reason, sizeof job->reason, fields.items[2]);
    }
    return true;
}

bool slurm_submit(const struct slurm *slurm, int64_t *id, struct error *err) {
    OWNED(buffer_clear) struct buffer output = {0};
    if (!run(slurm, slurm->sbatch.items, &output, err))
        return false;
    *id = strtoll(buffer_text(&output), NULL, 10);
    return *id > 0 || fail(err, ERROR_INTERNAL, "sbatch printed \"%.200s\" in place of a job's id.",
                           buffer_text(&output));
}

bool slurm_cancel(const struct slurm *slurm, int64_t id, bool only_pending, struct error *err) {
    OWNED(drop_memory) char *number = xasprintf("%lld", (long long)id);
    OWNED(buffer_clear) struct buffer output = {0};
    char *any[] = {"scancel", number, NULL};
    char *pending[] = {"scancel", "--state=PENDING", number, NULL};
    return run(slurm, only_pending ? pending : any, &output, err);
}

char *slurm_log_path(const struct slurm *slurm, int64_t id) {
    return xasprintf("%s/logs/%lld.log", slurm->dir, (long long)id);
}
