/* A watched job's changes, in words. */
#include "cli/follow/job_reporter.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/connection/remote.h"
#include "cli/show/describe.h"
#include "cli/show/failure_groups.h"
#include "cli/show/interruption.h"
#include "cli/show/outputs.h"
#include "cli/show/unkept.h"
#include "cli/terminal/status_line.h"

/* A quick job ends before a status line could be read. */
#define STATUS_LINE_DELAY 500
#define SPINNER_STEP 250
/* Without a status line, each report of progress takes a line of its own. */
#define PROGRESS_INTERVAL (10 * SECOND)

struct job_reporter job_reporter_start(struct cli *cli, bool with_output) {
    return (struct job_reporter){.cli = cli,
                                 .with_output = with_output,
                                 .owns_status_line = true,
                                 .started = clock_monotonic()};
}

/* "Job 1a2b3c4d (resnet): ", where that would not be clear. */
static char *subject_of(const struct job_reporter *reporter, const json_t *job) {
    if (reporter->step)
        return xasprintf("Step %s: ", reporter->step);
    OWNED(drop_memory) char *title = describe_job(job);
    return reporter->jobs_left ? xasprintf("Job %s: ", title) : xstrdup("");
}

char *describe_progress(const json_t *job) {
    return job_is_sweep(job) ? describe_counts(job)
                             : describe_report(json_object_get(job, "progress"));
}

/* In `run | tee`, another program writes the job's output to the terminal, at times unknown to us.
 */
bool can_show_status_line(const struct job_reporter *reporter) {
    struct stat out;
    return status_line_is_possible() &&
           !(reporter->with_output && fstat(STDOUT_FILENO, &out) == 0 && S_ISFIFO(out.st_mode));
}

static void report_warnings(const char *subject, const json_t *before, const json_t *now) {
    const json_t *warning;
    /* Don't announce that a warning has cleared when another has replaced it. */
    bool worse = false;
    EACH(warning, now, "warnings") {
        if (!job_warning(before, member(warning, "code"))) {
            print_warning(stderr, subject, warning);
            worse = true;
        }
    }
    EACH(warning, before, "warnings") {
        if (!json_get_bool(now, "done") && !worse && !job_warning(now, member(warning, "code")))
            say("%sThe warning %s no longer holds.", subject, member(warning, "code"));
    }
}

static void report_start(const char *subject, const json_t *before, const json_t *now) {
    int64_t attempt = json_get_integer(now, "attempt");
    if (!before || attempt == json_get_integer(before, "attempt") || job_is_sweep(now))
        return;
    OWNED(drop_memory) char *nodes = member_list(now, "node_names");
    if (attempt == 1)
        say("%sStarted on %s.", subject, nodes);
    else
        say("%sAttempt %lld started on %s.", subject, (long long)attempt, nodes);
}

static void report_progress(struct job_reporter *reporter, const char *subject,
                            const json_t *before, const json_t *now) {
    OWNED(drop_memory) char *earlier = describe_progress(before);
    OWNED(drop_memory) char *progress = describe_progress(now);
    bool too_soon = reporter->progress_reported_at &&
                    clock_monotonic() - reporter->progress_reported_at < PROGRESS_INTERVAL;
    if (too_soon || !*progress || text_equal(earlier, progress) || json_get_bool(now, "done") ||
        can_show_status_line(reporter))
        return;
    reporter->progress_reported_at = clock_monotonic();
    say("%s%s%s", subject, job_is_sweep(now) ? "" : "Progress: ", progress);
}

static void report_hold(const char *subject, const json_t *before, const json_t *now) {
    if (!member_time(now, "debug_hold_until") || member_time(before, "debug_hold_until"))
        return;
    say("%sThe job has failed.", subject);
    print_failure(stderr, now, false);
    print_debug_hold(stderr, now);
}

static void report_interruption(const char *subject, const json_t *before, const json_t *now) {
    OWNED(drop_memory) char *story = describe_interruption(now);
    if (job_is_being_put_back(now) && !job_is_being_put_back(before))
        say("%s%s", subject, story);
}

void report_changes(struct job_reporter *reporter, const json_t *before, const json_t *now) {
    OWNED(drop_memory) char *subject = subject_of(reporter, now);
    bool quiet = reporter->cli->options.quiet;
    const char *reason = member(json_object_get(now, "waiting"), "reason");
    bool new_reason = !text_equal(reason, member(json_object_get(before, "waiting"), "reason"));
    OWNED(drop_memory) char *wait_message = job_wait_message(now);
    if (!quiet && new_reason && wait_message)
        say("%sWaiting: %s", subject, wait_message);
    report_warnings(subject, before, now);
    report_hold(subject, before, now);
    if (quiet)
        return;
    report_start(subject, before, now);
    report_interruption(subject, before, now);
    report_progress(reporter, subject, before, now);
}

void report_retry(const struct job_reporter *reporter, const json_t *job, int64_t failed_attempt) {
    OWNED(drop_memory) char *subject = subject_of(reporter, job);
    OWNED(drop_memory) char *path = xasprintf("/jobs/%s/attempts", member(job, "id"));
    OWNED(drop_json) json_t *reply = NULL;
    struct error ignored;
    const json_t *attempt;
    if (!remote_list(reporter->cli, path, "attempts", 0, &reply, &ignored))
        return;
    EACH(attempt, reply, "attempts") {
        const json_t *failure = json_object_get(attempt, "failure");
        if (json_get_integer(attempt, "attempt") == failed_attempt)
            say("%sAttempt %lld %s. %s", subject, (long long)failed_attempt,
                failure_is_put_back(failure) ? "has stopped, and spends no retry" : "failed",
                member(failure, "message"));
    }
}

static void report_results(const struct job_reporter *reporter, const json_t *job) {
    OWNED(drop_memory) char *subject = reporter->step ? subject_of(reporter, job) : xstrdup("");
    OWNED(drop_memory) char *result = describe_result(job);
    OWNED(drop_memory) char *outputs = outputs_describe(reporter->cli, job);
    OWNED(drop_memory) char *unkept = unkept_describe(reporter->cli, job);
    if (*result)
        say("%sResult: %s", subject, result);
    if (*outputs)
        say("%sOutputs: %s", subject, outputs);
    if (*unkept)
        say("%sNot kept: %s", subject, unkept);
    if (job_is_sweep(job))
        say("For each trial's result: `jobsubmit status %s`", describe_id(job).text);
}

void report_end(const struct job_reporter *reporter, const json_t *job, bool with_log) {
    const char *state = member(job, "state");
    bool quiet = reporter->cli->options.quiet, sweep = job_is_sweep(job);
    OWNED(drop_memory)
    char *title = reporter->step ? xasprintf("%s (%s)", reporter->step, describe_id(job).text)
                                 : describe_job(job);
    OWNED(drop_memory) char *counts = describe_counts(job);
    struct short_text time = describe_run_time(job);
    status_line_hide();
    if (!quiet || !job_is(job, JOB_SUCCEEDED))
        say("%s %s %s%s%s%s%s%s.",
            reporter->step ? "Step"
            : sweep        ? "Sweep"
                           : "Job",
            title, job_is(job, JOB_CANCELLED) ? "was " : "", state, *time.text ? " after " : "",
            time.text, sweep ? ". " : "", sweep ? counts : "");
    print_failure_or_groups(reporter->cli, stderr, job, with_log);
    if (!quiet && !reporter->cli->options.json)
        report_results(reporter, job);
}

/* NULL if no status line should be shown. */
static char *describe_status(const struct job_reporter *reporter, const json_t *job) {
    OWNED(drop_memory) char *nodes = member_list(job, "node_names");
    OWNED(drop_memory) char *progress = describe_progress(job);
    if (job_is_sweep(job))
        return TAKE(progress);
    if (job_is(job, JOB_QUEUED)) {
        const json_t *waiting = json_object_get(job, "waiting");
        OWNED(drop_memory) char *position = member_list(waiting, "position");
        return xasprintf("Waiting for %s%s%s%s [%s]",
                         describe_age(member_time(waiting, "since")).text, *position ? ", " : "",
                         *position ? "place in line " : "", position, member(waiting, "reason"));
    }
    if (job_is(job, JOB_PREPARING))
        return xasprintf("Setting up on %s, %s after submission", nodes,
                         describe_age(member_time(job, "submitted_at")).text);
    if (!can_show_status_line(reporter) || (reporter->with_output && !*progress))
        return NULL;
    return xasprintf("%s on %s for %s%s%s", job_is(job, JOB_STOPPING) ? "Stopping" : "Running",
                     nodes, describe_run_time(job).text, *progress ? ": " : "", progress);
}

char status_spinner(const struct job_reporter *reporter) {
    int64_t watched = clock_monotonic() - reporter->started;
    return reporter->cli->options.quiet || watched < STATUS_LINE_DELAY
               ? 0
               : "|/-\\"[watched / SPINNER_STEP % 4];
}

void update_status_line(const struct job_reporter *reporter, const json_t *job) {
    char spinner = status_spinner(reporter);
    if (!job || !spinner || !reporter->owns_status_line)
        return;
    OWNED(drop_memory) char *status = describe_status(reporter, job);
    OWNED(drop_memory) char *subject = subject_of(reporter, job);
    if (!status)
        status_line_hide();
    else if (reporter->jobs_left)
        status_line_show("%c %zu to go. %s%s", spinner, *reporter->jobs_left, subject, status);
    else
        status_line_show("%c %s", spinner, status);
}
