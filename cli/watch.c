/* The watch on a job. It holds a long poll, tells what changes, and has a relay copy each attempt's
 * log in turn. */
#include "cli/watch.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/describe.h"
#include "cli/live_line.h"
#include "cli/remote.h"

#define REPLY_ALLOWANCE (10 * SECOND)
/* A sweep's counts may change a thousand times a second, which nobody can read. */
#define SWEEP_PAUSE 200
#define EXIT_OUT_OF_MEMORY 137

static atomic_bool interrupted;

struct watch watch_start(struct cli *cli, const char *id, struct relay_plan *plan) {
    return (struct watch){.cli = cli,
                          .id = xstrdup(id),
                          .news = news_start(cli, plan != NULL),
                          .plan = plan,
                          .last_attempt = INT64_MAX};
}

void watch_clear(struct watch *watch) {
    struct error ignored;
    relay_finish(watch->relay, &ignored);
    json_decref(watch->job);
    free(watch->etag);
    free(watch->id);
    live_line_hide();
}

static void on_interrupt(int number) {
    (void)number;
    interrupted = true;
}

void watch_catch_interrupt(void) {
    /* A shell has its background commands ignore Ctrl-C, and then it is not meant for us. */
    struct sigaction before,
        catching = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &catching, NULL);
}

static bool must_cancel(const struct watch *watch) {
    return interrupted && !watch->cancelled;
}

static bool cancel_if_asked(struct watch *watch, struct error *err) {
    if (!must_cancel(watch))
        return true;
    watch->cancelled = true;
    if (isatty(STDERR_FILENO))
        live_line_write_above(STDERR_FILENO, "\n", 1);
    say("Cancelling job %.8s. Press Ctrl-C again to leave at once.", watch->id);
    return remote_call(watch->cli, "POST", NULL, NULL, err, "/jobs/%s/cancel", watch->id);
}

static bool keep_polling(void *context, int64_t sent) {
    (void)sent;
    const struct watch *watch = context;
    news_keep_live(&watch->news, watch->job);
    return !must_cancel(watch) &&
           (!watch->cli->deadline || clock_monotonic() < watch->cli->deadline);
}

/* Gives the job once it differs from the one last seen; *job stays NULL if time passed first. */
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

static bool finish_relay(struct watch *watch, struct error *err) {
    while (watch->relay && !relay_wait(watch->relay, 100))
        if (!cancel_if_asked(watch, err))
            return false;
    return relay_finish(TAKE(watch->relay), err);
}

/* Shows the logs of the attempts up to this one, to their ends but for this one's own. */
static bool relay_up_to(struct watch *watch, int64_t attempt, struct error *err) {
    while (watch->plan && watch->relayed < min_i64(attempt, watch->last_attempt)) {
        if (!finish_relay(watch, err))
            return false;
        watch->relay = relay_start(&watch->cli->endpoint, watch->id, ++watch->relayed, watch->plan);
        watch->plan->tail = -1;
    }
    return true;
}

/* The last attempt that is over and has been, or will be, followed by another. */
static int64_t last_retried(const json_t *job) {
    return json_get_integer(job, "attempt") - !job_is(job, JOB_QUEUED);
}

bool watch_take_in(struct watch *watch, json_t *job, struct error *err) {
    OWNED(drop_json) json_t *before = watch->job;
    watch->job = json_incref(job);
    int64_t attempt = json_get_integer(job, "attempt");
    for (int64_t over = max_i64(last_retried(before), 0) + 1; before && over <= last_retried(job);
         over++) {
        if (!relay_up_to(watch, over, err) || !finish_relay(watch, err))
            return false;
        news_tell_retry(&watch->news, job, over);
    }
    news_tell_changes(&watch->news, before, job);
    return job_is_sweep(job) || relay_up_to(watch, attempt, err);
}

bool watch_is_over(const struct watch *watch) {
    return json_get_bool(watch->job, "done") || last_retried(watch->job) >= watch->last_attempt;
}

bool watch_once(struct watch *watch, int64_t wait, struct error *err) {
    OWNED(drop_json) json_t *job = NULL;
    if (wait && job_is_sweep(watch->job))
        clock_sleep(min_i64(wait, SWEEP_PAUSE));
    return cancel_if_asked(watch, err) && poll_job(watch, wait, &job, err) &&
           (!job || watch_take_in(watch, job, err));
}

bool watch_to_end(struct watch *watch, struct error *err) {
    while (!watch_is_over(watch)) {
        if (!watch_once(watch, LONG_POLL, err))
            return false;
        /* A relay that has given up must not leave the job to run on unseen. */
        if (watch->relay && relay_wait(watch->relay, 0) && !finish_relay(watch, err))
            return false;
    }
    live_line_hide();
    return finish_relay(watch, err);
}

int exit_status_of(const json_t *job) {
    int code = (int)json_get_integer(job, "exit_code"),
        signal = signal_number(json_get_text(job, "signal"));
    if (!job_is(job, JOB_FAILED))
        return job_is(job, JOB_SUCCEEDED) ? 0 : EXIT_NO_VERDICT;
    switch (job_failure_kind(job)) {
    case FAILURE_EXIT:
        return code > 0 ? code : EXIT_NO_VERDICT;
    case FAILURE_SIGNAL:
        return signal ? 128 + signal : EXIT_NO_VERDICT;
    case FAILURE_OUT_OF_MEMORY:
        return EXIT_OUT_OF_MEMORY;
    case FAILURE_TIME_LIMIT:
    case FAILURE_QUEUE_TIMEOUT:
        return EXIT_TIMED_OUT;
    default:
        return EXIT_NO_VERDICT;
    }
}
