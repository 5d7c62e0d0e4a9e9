/* Watching a job: long-polls it, reports its changes, and streams each attempt's log in turn. */
#include "cli/follow/watch.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/connection/remote.h"
#include "cli/show/describe.h"
#include "cli/terminal/status_line.h"

#define REPLY_ALLOWANCE (10 * SECOND)
/* A sweep's counts may change a thousand times a second, which nobody can read. */
#define SWEEP_PAUSE 200
#define EXIT_OUT_OF_MEMORY 137

static atomic_bool interrupted;

struct watch watch_start(struct cli *cli, const char *id, struct log_selection *selection) {
    return (struct watch){.cli = cli,
                          .id = xstrdup(id),
                          .reporter = job_reporter_start(cli, selection != NULL),
                          .selection = selection,
                          .last_attempt = INT64_MAX};
}

void watch_clear(struct watch *watch) {
    struct error ignored;
    log_streamer_finish(watch->streamer, &ignored);
    json_decref(watch->job);
    free(watch->etag);
    free(watch->id);
    status_line_hide();
}

static void on_interrupt(int number) {
    (void)number;
    interrupted = true;
}

/* A shell has its background commands ignore Ctrl-C, and then it is not meant for us. */
static void handle(int number, void (*handler)(int)) {
    struct sigaction before,
        wanted = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &wanted, NULL);
}

void watch_catch_interrupt(void) {
    handle(SIGINT, on_interrupt);
}

static void handle_all(void (*handler)(int)) {
    handle(SIGINT, handler);
    handle(SIGTERM, handler);
    handle(SIGHUP, handler);
}

void watch_catch_termination(void) {
    handle_all(on_interrupt);
}

void watch_release_signals(void) {
    handle_all(SIG_DFL);
}

static bool must_cancel(const struct watch *watch) {
    return interrupted && !watch->cancelled;
}

static bool cancel_if_asked(struct watch *watch, struct error *err) {
    if (!must_cancel(watch))
        return true;
    watch->cancelled = true;
    if (isatty(STDERR_FILENO))
        status_line_write_above(STDERR_FILENO, "\n", 1);
    if (watch->group)
        return watch->group->cancel(watch->group->context, err);
    say("Cancelling job %.8s. Press Ctrl-C again to leave at once.", watch->id);
    return remote_call(watch->cli, "POST", NULL, NULL, err, "/jobs/%s/cancel", watch->id);
}

static bool keep_polling(void *context, int64_t sent) {
    (void)sent;
    const struct watch *watch = context;
    if (watch->group)
        watch->group->show_status(watch->group->context);
    else
        update_status_line(&watch->reporter, watch->job);
    return !must_cancel(watch) &&
           (!watch->cli->deadline || clock_monotonic() < watch->cli->deadline);
}

/* Returns the job once it differs from the one last seen; *job stays NULL if time passed first. */
static bool poll_job(struct watch *watch, int64_t wait, json_t **job, struct error *err) {
    OWNED(drop_memory) char *path = xasprintf("/jobs/%s?wait=%lldms", watch->id, (long long)wait);
    OWNED(drop_memory)
    char *condition = xasprintf("If-None-Match: %s", watch->etag ? watch->etag : "\"\"");
    const char *headers[] = {condition, NULL};
    struct client_request request = {.method = "GET",
                                     .path = path,
                                     .headers = headers,
                                     .silence = wait + REPLY_ALLOWANCE,
                                     .tick = keep_polling,
                                     .context = watch};
    OWNED(client_reply_clear) struct client_reply reply = {0};
    if (!remote_send(watch->cli, &request, &reply, err))
        return text_equal(err->code, CLIENT_ABANDONED);
    if (reply.status == 304)
        return true;
    /* A proxy that compresses replies marks their tags as weak, and one may drop them. */
    const char *etag = client_reply_header(&reply, "ETag");
    if (!etag)
        clock_sleep(SECOND);
    free(watch->etag);
    watch->etag = xstrdup(etag && text_starts_with(etag, "W/") ? etag + 2 : etag);
    return client_reply_json(watch->cli->client, &reply, job, err);
}

static bool finish_streaming(struct watch *watch, struct error *err) {
    while (watch->streamer && !log_streamer_wait(watch->streamer, 100))
        if (!cancel_if_asked(watch, err))
            return false;
    return log_streamer_finish(TAKE(watch->streamer), err);
}

/* Streams the earlier attempts' logs to their ends, and starts streaming this attempt's. */
static bool stream_up_to(struct watch *watch, int64_t attempt, struct error *err) {
    while (watch->selection && watch->streamed < min_i64(attempt, watch->last_attempt)) {
        if (!finish_streaming(watch, err))
            return false;
        watch->streamer = log_streamer_start(&watch->cli->endpoint, watch->id, ++watch->streamed,
                                             watch->selection);
        watch->selection->tail = -1;
    }
    return true;
}

/* The last attempt that is over and has been, or will be, followed by another. */
static int64_t last_retried(const json_t *job) {
    return json_get_integer(job, "attempt") - !job_is(job, JOB_QUEUED);
}

bool watch_update(struct watch *watch, json_t *job, struct error *err) {
    OWNED(drop_json) json_t *before = watch->job;
    watch->job = json_incref(job);
    int64_t attempt = json_get_integer(job, "attempt");
    for (int64_t over = max_i64(last_retried(before), 0) + 1; before && over <= last_retried(job);
         over++) {
        if (!stream_up_to(watch, over, err) || !finish_streaming(watch, err))
            return false;
        report_retry(&watch->reporter, job, over);
    }
    report_changes(&watch->reporter, before, job);
    return job_is_sweep(job) || stream_up_to(watch, attempt, err);
}

bool watch_is_over(const struct watch *watch) {
    return json_get_bool(watch->job, "done") || last_retried(watch->job) >= watch->last_attempt;
}

bool watch_once(struct watch *watch, int64_t wait, struct error *err) {
    OWNED(drop_json) json_t *job = NULL;
    if (wait && job_is_sweep(watch->job))
        clock_sleep(min_i64(wait, SWEEP_PAUSE));
    return cancel_if_asked(watch, err) && poll_job(watch, wait, &job, err) &&
           (!job || watch_update(watch, job, err));
}

bool watch_check_streaming(struct watch *watch, struct error *err) {
    return !watch->streamer || !log_streamer_wait(watch->streamer, 0) ||
           finish_streaming(watch, err);
}

bool watch_to_end(struct watch *watch, struct error *err) {
    while (!watch_is_over(watch))
        if (!watch_once(watch, LONG_POLL, err) || !watch_check_streaming(watch, err))
            return false;
    status_line_hide();
    return finish_streaming(watch, err);
}

int exit_status_of(const json_t *job) {
    int code = (int)json_get_integer(job, "exit_code"),
        signal = signal_number(json_get_text(job, "signal"));
    if (!job_is(job, JOB_FAILED))
        return job_is(job, JOB_SUCCEEDED) ? 0 : EXIT_NO_JOB_STATUS;
    switch (job_failure_kind(job)) {
    case FAILURE_EXIT:
        return code > 0 ? code : EXIT_NO_JOB_STATUS;
    case FAILURE_SIGNAL:
        return signal ? 128 + signal : EXIT_NO_JOB_STATUS;
    case FAILURE_OUT_OF_MEMORY:
        return EXIT_OUT_OF_MEMORY;
    case FAILURE_TIME_LIMIT:
    case FAILURE_HANG:
    case FAILURE_QUEUE_TIMEOUT:
        return EXIT_TIMED_OUT;
    default:
        return EXIT_NO_JOB_STATUS;
    }
}
