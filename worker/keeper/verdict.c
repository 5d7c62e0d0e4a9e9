#include "keeper/verdict.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "job/diagnosis.h"
#include "keeper/beneath.h"
#include "keeper/cgroup.h"
#include "keeper/ignored.h"

#define EVIDENCE_SIZE (64 * KIB)

bool verdict_fail(struct verdict *verdict, const char *kind, char *message) {
    free(verdict->message);
    verdict->kind = kind;
    verdict->message = message;
    return false;
}

void verdict_of_stop(const struct keeper *keeper, struct verdict *verdict) {
    if (keeper->broken_link) {
        verdict->hint = xstrdup(keeper->broken_link_hint);
        verdict_fail(verdict, "network", xstrdup(keeper->broken_link));
        return;
    }
    /* The server has its own words for a stop that it ordered. */
    verdict_fail(verdict, "node_lost",
                 xstrdup(keeper->terminated
                             ? "The job's keeper was sent SIGTERM, as when the node shuts down."
                             : "The job was stopped on its node."));
}

static int64_t peak_of(const struct keeper *keeper) {
    return max_i64(keeper->peak_memory, keeper->over_memory);
}

static char *describe_memory(const struct keeper *keeper) {
    struct short_text limit = format_size(keeper_memory_limit(keeper));
    if (keeper->cgroup)
        return xasprintf("The job was killed at a peak of %s, its memory limit.", limit.text);
    return xasprintf("The job was killed at a peak of %s, over its memory limit of %s.",
                     format_size(peak_of(keeper)).text, limit.text);
}

void verdict_of_command(const struct keeper *keeper, const struct phase_result *result,
                        struct verdict *verdict) {
    int status = verdict->status = result->status;
    verdict->has_status = true;
    verdict->decided_at = result->decided_at;
    /* A shutdown signals the job too, which may then save its state and exit before we act. */
    if (result->cause == CAUSE_STOPPED || (result->cause == CAUSE_ITSELF && keeper->terminated))
        verdict_of_stop(keeper, verdict);
    else if (result->cause == CAUSE_TIME)
        verdict_fail(verdict, "time_limit",
                     xasprintf("The job was stopped at its time limit of %s.",
                               format_duration(keeper->time_limit).text));
    else if (result->cause == CAUSE_MEMORY ||
             (keeper->cgroup && cgroup_ran_out_of_memory(keeper->cgroup)))
        verdict_fail(verdict, "out_of_memory", describe_memory(keeper));
    else if (WIFSIGNALED(status))
        verdict_fail(verdict, "signal",
                     xasprintf("The job was killed by %s (%s).", signal_name(WTERMSIG(status)),
                               strsignal(WTERMSIG(status))));
    else if (WEXITSTATUS(status) != 0)
        verdict_fail(verdict, "exit",
                     xasprintf("The job exited with code %d.", WEXITSTATUS(status)));
}

/* The job's folder, as diagnosis may see it. */
struct view {
    int root;
    uid_t owner;
};

static char *find_in_view(void *context, const char *name) {
    const struct view *view = context;
    return beneath_find(view->root, name, view->owner);
}

static char *read_in_view(void *context, const char *path, bool *executable) {
    const struct view *view = context;
    struct buffer start = {0};
    mode_t mode;
    if (!beneath_read(view->root, path, view->owner, KIB, &start, &mode))
        return NULL;
    *executable = mode & S_IXUSR;
    return buffer_take(&start);
}

static char *ignored_in_view(void *context, const char *path) {
    const struct view *view = context;
    return ignored_by_rule(view->root, path, view->owner);
}

/* "The job exited with code 1: KeyError: 'lr'" */
static char *with_cause(const struct verdict *verdict, const char *tail) {
    OWNED(drop_memory)
    char *cause = text_equal(verdict->kind, "exit") ? diagnose_cause("exit", tail) : NULL;
    return cause ? xasprintf("%.*s: %s", (int)strlen(verdict->message) - 1, verdict->message, cause)
                 : xstrdup(verdict->message);
}

static json_t *masked(const struct keeper *keeper, const char *text, size_t limit) {
    OWNED(drop_memory) char *safe = mask_text(&keeper->secrets, text);
    if (safe && strlen(safe) > limit)
        safe[limit] = '\0';
    return json_text(safe);
}

static json_t *failure_to_json(const struct keeper *keeper, const struct verdict *verdict,
                               const char *start_folder) {
    OWNED(buffer_clear) struct buffer output = {0};
    log_last_output(keeper->log.folder, text_equal(verdict->kind, "setup"), EVIDENCE_SIZE, &output);
    const char *relative = beneath_relative(keeper->folder, start_folder);
    OWNED(drop_fd)
    int root = relative ? beneath_open(keeper->log.folder, relative, O_DIRECTORY, keeper->uid) : -1;
    int status = verdict->status;
    struct evidence evidence = {.kind = verdict->kind,
                                .exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                                .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                                .message = verdict->message,
                                .output = buffer_text(&output),
                                .output_size = output.size,
                                .spec = keeper->spec,
                                .find = find_in_view,
                                .read_start = read_in_view,
                                .ignored_by = ignored_in_view,
                                .context = &(struct view){root, keeper->uid}};
    OWNED(drop_memory) char *hint = xstrdup(verdict->hint);
    if (!hint && !verdict->node_fault && !text_equal(verdict->kind, "storage"))
        hint = diagnose_hint(&evidence);
    OWNED(drop_memory)
    char *tail = verdict->log_tail ? xstrdup(verdict->log_tail) : diagnose_log_tail(&evidence);
    OWNED(drop_memory) char *own = with_cause(verdict, tail);
    const char *gap = verdict->aside.size && !text_ends_with(own, ".") ? "." : "";
    OWNED(drop_memory) char *message = xasprintf("%s%s%s", own, gap, buffer_text(&verdict->aside));
    return json_pack("{s:s, s:o, s:o, s:o}", "kind", verdict->kind, "message",
                     masked(keeper, message, 2 * KIB), "hint", masked(keeper, hint, 2 * KIB),
                     "log_tail", masked(keeper, tail, 4 * KIB));
}

json_t *verdict_to_entry(const struct keeper *keeper, const struct verdict *verdict,
                         const char *start_folder) {
    int status = verdict->status;
    bool exited = verdict->has_status && WIFEXITED(status);
    bool signalled = verdict->has_status && WIFSIGNALED(status);
    json_t *end = json_pack("{s:o?, s:s?, s:o?}", "exit_code",
                            exited ? json_integer(WEXITSTATUS(status)) : NULL, "signal",
                            signalled ? signal_name(WTERMSIG(status)) : NULL, "failure",
                            verdict->kind ? failure_to_json(keeper, verdict, start_folder) : NULL);
    json_t *entry =
        json_pack("{s:o, s:b, s:I}", "end", end, "node_fault", verdict->node_fault, "decided_at",
                  verdict->decided_at ? verdict->decided_at : clock_since_boot());
    if (verdict->result)
        json_object_set_new(end, "result", json_text(verdict->result));
    if (verdict->progress)
        json_object_set_new(entry, "progress", json_text(verdict->progress));
    if (verdict->has_status)
        json_object_set_new(entry, "usage",
                            json_pack("{s:o, s:I}", "cpu_seconds",
                                      json_thousandths(keeper->cpu_time), "peak_memory",
                                      peak_of(keeper)));
    return entry;
}

void verdict_clear(struct verdict *verdict) {
    free(verdict->message);
    free(verdict->hint);
    free(verdict->log_tail);
    buffer_clear(&verdict->aside);
    free(verdict->result);
    free(verdict->progress);
    *verdict = (struct verdict){0};
}
