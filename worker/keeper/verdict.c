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

bool verdict_fail(struct verdict *verdict, enum failure_kind kind, char *message) {
    free(verdict->message);
    verdict->kind = kind;
    verdict->message = message;
    return false;
}

void verdict_of_stop(const struct keeper *keeper, struct verdict *verdict) {
    if (keeper->broken_link) {
        verdict->hint = xstrdup(keeper->broken_link_hint);
        verdict_fail(verdict, FAILURE_NETWORK, xstrdup(keeper->broken_link));
        return;
    }
    /* The server has its own words for a stop that it ordered. */
    verdict_fail(verdict, FAILURE_NODE_LOST,
                 xstrdup(keeper->terminated
                             ? "The job's keeper was sent SIGTERM, as when the node shuts down."
                             : "The job was stopped on its node."));
}

bool verdict_of_spawn(const struct spawn *spawn, const struct spawn_failure *failure,
                      struct verdict *verdict) {
    verdict->node_fault = spawn_is_node_fault(spawn, failure);
    verdict->exec_errno = failure->step == SPAWN_EXEC ? failure->error : 0;
    return verdict_fail(verdict, FAILURE_LAUNCH, spawn_describe(spawn, failure));
}

static int64_t peak_of(const struct keeper *keeper) {
    return max_i64(keeper->peak_memory, keeper->over_memory);
}

static char *describe_memory(const struct keeper *keeper) {
    struct short_text limit = format_size(keeper->memory_limit);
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
        verdict_fail(verdict, FAILURE_TIME_LIMIT,
                     xasprintf("The job was stopped at its time limit of %s.",
                               format_duration(keeper->time_limit).text));
    else if (result->cause == CAUSE_MEMORY ||
             (keeper->cgroup && cgroup_ran_out_of_memory(keeper->cgroup)))
        verdict_fail(verdict, FAILURE_OUT_OF_MEMORY, describe_memory(keeper));
    else if (WIFSIGNALED(status))
        verdict_fail(verdict, FAILURE_SIGNAL,
                     xasprintf("The job was killed by %s (%s).", signal_name(WTERMSIG(status)),
                               strsignal(WTERMSIG(status))));
    else if (WEXITSTATUS(status) != 0)
        verdict_fail(verdict, FAILURE_EXIT,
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
    char *cause = verdict->kind == FAILURE_EXIT ? diagnose_cause(FAILURE_EXIT, tail) : NULL;
    return cause ? xasprintf("%.*s: %s", (int)strlen(verdict->message) - 1, verdict->message, cause)
                 : xstrdup(verdict->message);
}

static char *masked(const struct keeper *keeper, const char *text, size_t limit) {
    char *safe = mask_text(&keeper->secrets, text);
    if (safe && strlen(safe) > limit)
        safe[limit] = '\0';
    return safe;
}

static struct run_failure *failure_of(const struct keeper *keeper, const struct verdict *verdict,
                                      const char *start_folder) {
    OWNED(buffer_clear) struct buffer output = {0};
    log_last_output(keeper->log.folder, verdict->kind == FAILURE_SETUP, EVIDENCE_SIZE, &output);
    const char *relative = beneath_relative(keeper->folder, start_folder);
    OWNED(drop_fd)
    int root = relative ? beneath_open(keeper->log.folder, relative, O_DIRECTORY, keeper->uid) : -1;
    int status = verdict->status;
    struct evidence evidence = {.kind = verdict->kind,
                                .exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                                .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                                .exec_errno = verdict->exec_errno,
                                .message = verdict->message,
                                .output = buffer_text(&output),
                                .output_size = output.size,
                                .spec = keeper->spec,
                                .find = find_in_view,
                                .read_start = read_in_view,
                                .ignored_by = ignored_in_view,
                                .context = &(struct view){root, keeper->uid}};
    OWNED(drop_memory) char *hint = xstrdup(verdict->hint);
    if (!hint && !verdict->node_fault && verdict->kind != FAILURE_STORAGE)
        hint = diagnose_hint(&evidence);
    OWNED(drop_memory)
    char *tail = verdict->log_tail ? xstrdup(verdict->log_tail) : diagnose_log_tail(&evidence);
    OWNED(drop_memory) char *own = with_cause(verdict, tail);
    const char *gap = verdict->aside.size && !text_ends_with(own, ".") ? "." : "";
    OWNED(drop_memory) char *message = xasprintf("%s%s%s", own, gap, buffer_text(&verdict->aside));
    return NEW(run_failure, .kind = xstrdup(failure_kinds[verdict->kind].name),
               .message = masked(keeper, message, 2 * KIB), .hint = masked(keeper, hint, 2 * KIB),
               .log_tail = masked(keeper, tail, 4 * KIB));
}

struct record_entry verdict_to_entry(const struct keeper *keeper, const struct verdict *verdict,
                                     const char *start_folder) {
    struct record_entry entry = {.end = NEW(run_end, .result = xstrdup(verdict->result)),
                                 .progress = xstrdup(verdict->progress),
                                 .node_fault = verdict->node_fault,
                                 .decided_at = verdict->decided_at ? verdict->decided_at
                                                                   : clock_since_boot()};
    if (verdict->kind)
        entry.end->failure = failure_of(keeper, verdict, start_folder);
    if (!verdict->has_status)
        return entry;
    entry.usage = NEW(run_usage, keeper->cpu_time, peak_of(keeper));
    if (WIFSIGNALED(verdict->status))
        entry.end->signal = xstrdup(signal_name(WTERMSIG(verdict->status)));
    else
        entry.end->exit_code = (struct optional_integer){true, WEXITSTATUS(verdict->status)};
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
