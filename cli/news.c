/* A watched job's changes, in words. */
#include "cli/news.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/describe.h"
#include "cli/failure_groups.h"
#include "cli/live_line.h"
#include "cli/outputs.h"
#include "cli/remote.h"

/* A quick job is over before a live line could be read. */
#define LIVE_AFTER 500
#define SPINNER_STEP 250
/* Without a live line, progress takes a line of its own each time. */
#define PROGRESS_INTERVAL (10 * SECOND)

struct news news_start(struct cli *cli, bool with_output) {
    return (struct news){.cli = cli,
                         .with_output = with_output,
                         .holds_live_line = true,
                         .started = clock_monotonic()};
}

/* "Job 1a2b3c4d (resnet): ", where that would not be clear. */
static char *subject_of(const struct news *news, const json_t *job) {
    OWNED(drop_memory) char *title = describe_job(job);
    return news->among ? xasprintf("Job %s: ", title) : xstrdup("");
}

static char *describe_progress(const json_t *job) {
    return job_is_sweep(job) ? describe_counts(job)
                             : describe_report(json_object_get(job, "progress"));
}

/* In `run | tee`, another program writes the job's output to the terminal, at times unknown to us.
 */
static bool can_be_live_while_running(const struct news *news) {
    struct stat out;
    return live_line_is_possible() &&
           !(news->with_output && fstat(STDOUT_FILENO, &out) == 0 && S_ISFIFO(out.st_mode));
}

static void tell_warnings(const char *subject, const json_t *before, const json_t *now) {
    const json_t *warning;
    /* A warning that gives way to a worse one is no good news. */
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

static void tell_start(const char *subject, const json_t *before, const json_t *now) {
    int64_t attempt = json_get_integer(now, "attempt");
    if (!before || attempt == json_get_integer(before, "attempt") || job_is_sweep(now))
        return;
    OWNED(drop_memory) char *nodes = member_list(now, "node_names");
    if (attempt == 1)
        say("%sStarted on %s.", subject, nodes);
    else
        say("%sAttempt %lld started on %s.", subject, (long long)attempt, nodes);
}

static void tell_progress(struct news *news, const char *subject, const json_t *before,
                          const json_t *now) {
    OWNED(drop_memory) char *earlier = describe_progress(before);
    OWNED(drop_memory) char *progress = describe_progress(now);
    bool too_soon =
        news->progress_told_at && clock_monotonic() - news->progress_told_at < PROGRESS_INTERVAL;
    if (too_soon || !*progress || text_equal(earlier, progress) || json_get_bool(now, "done") ||
        can_be_live_while_running(news))
        return;
    news->progress_told_at = clock_monotonic();
    say("%s%s%s", subject, job_is_sweep(now) ? "" : "Progress: ", progress);
}

void news_tell_changes(struct news *news, const json_t *before, const json_t *now) {
    OWNED(drop_memory) char *subject = subject_of(news, now);
    bool quiet = news->cli->options.quiet;
    const char *reason = member(json_object_get(now, "waiting"), "reason");
    bool new_reason = !text_equal(reason, member(json_object_get(before, "waiting"), "reason"));
    if (!quiet && new_reason && job_wait_message(now))
        say("%sWaiting: %s", subject, job_wait_message(now));
    tell_warnings(subject, before, now);
    if (quiet)
        return;
    tell_start(subject, before, now);
    tell_progress(news, subject, before, now);
}

void news_tell_retry(const struct news *news, const json_t *job, int64_t failed_attempt) {
    OWNED(drop_memory) char *subject = subject_of(news, job);
    OWNED(drop_memory) char *path = xasprintf("/jobs/%s/attempts", member(job, "id"));
    OWNED(drop_json) json_t *reply = NULL;
    struct error ignored;
    const json_t *attempt;
    if (!remote_list(news->cli, path, "attempts", 0, &reply, &ignored))
        return;
    EACH(attempt, reply, "attempts") {
        if (json_get_integer(attempt, "attempt") == failed_attempt)
            say("%sAttempt %lld failed. %s", subject, (long long)failed_attempt,
                member(json_object_get(attempt, "failure"), "message"));
    }
}

static void tell_what_it_left(const struct news *news, const json_t *job) {
    OWNED(drop_memory) char *result = describe_result(job);
    OWNED(drop_memory) char *outputs = outputs_describe(news->cli, job);
    if (*result)
        say("Result: %s", result);
    if (*outputs)
        say("Outputs: %s", outputs);
    if (job_is_sweep(job))
        say("For each trial's result: `jobsubmit status %s`", describe_id(job).text);
}

void news_tell_end(const struct news *news, const json_t *job, bool with_log) {
    const char *state = member(job, "state");
    bool quiet = news->cli->options.quiet, sweep = job_is_sweep(job);
    OWNED(drop_memory) char *title = describe_job(job);
    OWNED(drop_memory) char *counts = describe_counts(job);
    struct short_text time = describe_run_time(job);
    live_line_hide();
    if (!quiet || !job_is(job, JOB_SUCCEEDED))
        say("%s %s %s%s%s%s%s%s.", sweep ? "Sweep" : "Job", title,
            job_is(job, JOB_CANCELLED) ? "was " : "", state, *time.text ? " after " : "", time.text,
            sweep ? ". " : "", sweep ? counts : "");
    print_failure_or_groups(news->cli, stderr, job, with_log);
    if (!quiet && !news->cli->options.json)
        tell_what_it_left(news, job);
}

/* NULL if no line is called for. */
static char *describe_moment(const struct news *news, const json_t *job) {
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
    if (!can_be_live_while_running(news) || (news->with_output && !*progress))
        return NULL;
    return xasprintf("%s on %s for %s%s%s", job_is(job, JOB_STOPPING) ? "Stopping" : "Running",
                     nodes, describe_run_time(job).text, *progress ? ": " : "", progress);
}

void news_keep_live(const struct news *news, const json_t *job) {
    int64_t watched = clock_monotonic() - news->started;
    if (!job || news->cli->options.quiet || !news->holds_live_line || watched < LIVE_AFTER)
        return;
    OWNED(drop_memory) char *moment = describe_moment(news, job);
    OWNED(drop_memory) char *subject = subject_of(news, job);
    char spinner = "|/-\\"[watched / SPINNER_STEP % 4];
    if (!moment)
        live_line_hide();
    else if (news->among)
        live_line_show("%c %zu to go. %s%s", spinner, *news->among, subject, moment);
    else
        live_line_show("%c %s", spinner, moment);
}
