/* The watch on a job, behind `run`, `wait` and `logs -f`. It holds a long poll on the job, tells
 * what changes, and has a relay copy each attempt's log in turn. */
#include "cli/follow.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/remote.h"

#define LONG_POLL (20 * SECOND)
#define REPLY_ALLOWANCE (10 * SECOND)
#define EXIT_OUT_OF_MEMORY 137

static atomic_bool interrupted;

struct watch {
    struct cli *cli;
    const char *id;
    json_t *job; /* As last seen. */
    char *etag;
    int64_t give_up_at; /* On the monotonic clock; 0: never. */
    bool cancelled;

    struct relay_plan *plan; /* NULL if no log is shown. */
    struct relay *relay;
    int64_t relayed,
        last_attempt; /* The attempt that was last given a relay; the last to get one. */
};

static void watch_clear(struct watch *watch) {
    struct error ignored;
    relay_finish(watch->relay, &ignored);
    json_decref(watch->job);
    free(watch->etag);
}

static void on_interrupt(int number) {
    (void)number;
    interrupted = true;
}

void follow_catch_interrupt(void) {
    /* A shell has its background commands ignore Ctrl-C, and then it is not meant for us. */
    struct sigaction before,
        catching = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &catching, NULL);
}

int exit_status_of(const json_t *job) {
    const char *kind = member(json_object_get(job, "failure"), "kind");
    int code = (int)json_get_integer(job, "exit_code"),
        signal = signal_number(json_get_text(job, "signal"));
    if (!text_equal(member(job, "state"), "failed"))
        return text_equal(member(job, "state"), "succeeded") ? 0 : EXIT_NO_VERDICT;
    if (text_equal(kind, "exit") && code > 0)
        return code;
    if (text_equal(kind, "signal") && signal)
        return 128 + signal;
    if (text_equal(kind, "out_of_memory"))
        return EXIT_OUT_OF_MEMORY;
    return text_equal(kind, "time_limit") || text_equal(kind, "queue_timeout") ? EXIT_TIMED_OUT
                                                                               : EXIT_NO_VERDICT;
}

static bool must_cancel(const struct watch *watch) {
    return interrupted && !watch->cancelled;
}

static bool cancel_if_asked(struct watch *watch, struct error *err) {
    if (!must_cancel(watch))
        return true;
    watch->cancelled = true;
    if (isatty(STDERR_FILENO))
        fputc('\n', stderr);
    say("Cancelling job %.8s. Press Ctrl-C again to leave at once.", watch->id);
    return remote_call(watch->cli, "POST", NULL, NULL, err, "/jobs/%s/cancel", watch->id);
}

static bool keep_polling(void *context, int64_t sent) {
    (void)sent;
    const struct watch *watch = context;
    return !must_cancel(watch) &&
           (!watch->cli->deadline || clock_monotonic() < watch->cli->deadline);
}

/* Gives the job once it differs from the one last seen; *job stays NULL if time passed first. */
static bool poll_job(struct watch *watch, json_t **job, struct error *err) {
    int64_t wait = watch->give_up_at
                       ? min_i64(LONG_POLL, max_i64(watch->give_up_at - clock_monotonic(), 1))
                       : LONG_POLL;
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

/* Says what `now` has that `before`, which may be NULL, had not. */
static void tell_news(const struct watch *watch, const json_t *before, const json_t *now) {
    bool quiet = watch->cli->options.quiet, done = json_get_bool(now, "done");
    const json_t *warning;
    /* A warning that gives way to a worse one is no good news. */
    bool worse = false;
    EACH(warning, now, "warnings") {
        worse = worse || !job_warning(before, member(warning, "code"));
    }
    EACH(warning, before, "warnings") {
        if (!done && !worse && !job_warning(now, member(warning, "code")))
            say("The warning %s no longer holds.", member(warning, "code"));
    }
    const char *reason = member(json_object_get(now, "waiting"), "reason");
    bool new_reason = !text_equal(reason, member(json_object_get(before, "waiting"), "reason"));
    if (!quiet && new_reason && job_wait_message(now))
        say("Waiting: %s", job_wait_message(now));
    EACH(warning, now, "warnings") {
        if (!job_warning(before, member(warning, "code")))
            print_warning(stderr, warning);
    }
}

static void tell_start(const struct watch *watch, const json_t *before, const json_t *now) {
    int64_t attempt = json_get_integer(now, "attempt");
    if (watch->cli->options.quiet || !before || attempt == json_get_integer(before, "attempt"))
        return;
    OWNED(drop_memory) char *nodes = member_list(now, "node_names");
    if (attempt == 1)
        say("Started on %s.", nodes);
    else
        say("Attempt %lld started on %s.", (long long)attempt, nodes);
}

static void tell_retry(struct watch *watch, int64_t number) {
    OWNED(drop_memory) char *path = xasprintf("/jobs/%s/attempts", watch->id);
    OWNED(drop_json) json_t *reply = NULL;
    struct error ignored;
    const json_t *attempt;
    if (!remote_list(watch->cli, path, "attempts", 0, &reply, &ignored))
        return;
    EACH(attempt, reply, "attempts") {
        if (json_get_integer(attempt, "attempt") == number)
            say("Attempt %lld failed. %s", (long long)number,
                member(json_object_get(attempt, "failure"), "message"));
    }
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
    return json_get_integer(job, "attempt") - !text_equal(member(job, "state"), "queued");
}

static bool take_in(struct watch *watch, json_t *job, struct error *err) {
    OWNED(drop_json) json_t *before = watch->job;
    watch->job = json_incref(job);
    int64_t attempt = json_get_integer(job, "attempt");
    for (int64_t over = max_i64(last_retried(before), 0) + 1; before && over <= last_retried(job);
         over++) {
        if (!relay_up_to(watch, over, err) || !finish_relay(watch, err))
            return false;
        tell_retry(watch, over);
    }
    tell_news(watch, before, job);
    tell_start(watch, before, job);
    return relay_up_to(watch, attempt, err);
}

static bool is_over(const struct watch *watch) {
    return json_get_bool(watch->job, "done") || last_retried(watch->job) >= watch->last_attempt;
}

/* Returns with the job over and its log shown, or when it is time to give up. */
static bool watch_to_end(struct watch *watch, struct error *err) {
    while (!is_over(watch)) {
        OWNED(drop_json) json_t *job = NULL;
        if (!cancel_if_asked(watch, err) || !poll_job(watch, &job, err) ||
            (job && !take_in(watch, job, err)))
            return false;
        /* A relay that has given up must not leave the job to run on unseen. */
        if (watch->relay && relay_wait(watch->relay, 0) && !finish_relay(watch, err))
            return false;
        if (watch->give_up_at && clock_monotonic() >= watch->give_up_at)
            break;
    }
    return finish_relay(watch, err);
}

static void tell_end(const struct watch *watch) {
    const json_t *job = watch->job;
    const char *state = member(job, "state");
    OWNED(drop_memory) char *title = describe_job(job);
    struct short_text time = describe_run_time(job);
    if (json_get_bool(job, "done") &&
        (!watch->cli->options.quiet || !text_equal(state, "succeeded")))
        say("Job %s %s%s%s%s.", title, text_equal(state, "cancelled") ? "was " : "", state,
            *time.text ? " after " : "", time.text);
    bool in_setup = text_equal(member(json_object_get(job, "failure"), "kind"), "setup");
    bool log_was_shown = watch->plan && (in_setup ? watch->plan->with_setup : !watch->plan->stream);
    print_failure(stderr, job, !log_was_shown);
}

static bool outputs_are_one_file(void) {
    struct stat out, errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

bool follow_own_job(struct cli *cli, json_t *job, struct error *err) {
    /* Where both streams end up in one place, the joint log keeps their order best. */
    struct relay_plan plan = {.with_setup = !cli->options.quiet,
                              .apart = !cli->options.json && !outputs_are_one_file(),
                              .fd = cli->options.json ? STDERR_FILENO : STDOUT_FILENO,
                              .tail = -1};
    OWNED(watch_clear)
    struct watch watch = {
        .cli = cli, .id = member(job, "id"), .plan = &plan, .last_attempt = INT64_MAX};
    if (!cli->options.quiet)
        say("Submitted job %s.", watch.id);
    if (!take_in(&watch, job, err) || !watch_to_end(&watch, err))
        return fail_prefix(err, "Lost track of job %.8s, which may still be running. ", watch.id);
    tell_end(&watch);
    if (cli->options.json)
        print_json(watch.job);
    cli->exit_code = exit_status_of(watch.job);
    return true;
}

bool follow_logs(struct cli *cli, const char *id, struct error *err) {
    const struct log_options *options = &cli->options.logs;
    OWNED(drop_json) json_t *job = NULL;
    if (!remote_get(cli, &job, err, "/jobs/%s", id))
        return false;
    int64_t latest = json_get_integer(job, "attempt");
    if (options->attempt > latest && json_get_bool(job, "done"))
        return fail(err, ERROR_NOT_FOUND,
                    "The job ended after %lld attempt%s. See `jobsubmit attempts %.8s`.",
                    (long long)latest, plural(latest), id);
    bool past_setup =
        json_get_text(job, "started_at") && !text_equal(member(job, "state"), "preparing");
    struct relay_plan plan = {.with_setup = !options->stream && !past_setup && !cli->options.quiet,
                              .stream = options->stream,
                              .fd = STDOUT_FILENO,
                              .tail = options->tail};
    OWNED(watch_clear)
    struct watch watch = {.cli = cli,
                          .id = id,
                          .plan = &plan,
                          .relayed = max_i64((options->attempt ? options->attempt : latest) - 1, 0),
                          .last_attempt = options->attempt ? options->attempt : INT64_MAX};
    if (!take_in(&watch, job, err) || !watch_to_end(&watch, err))
        return false;
    if (!options->attempt)
        tell_end(&watch);
    return true;
}

static bool wait_for(struct cli *cli, const char *word, int64_t give_up_at, struct error *err) {
    OWNED(drop_memory) char *id = NULL;
    if (!remote_find_job(cli, word, &id, err))
        return false;
    OWNED(watch_clear)
    struct watch watch = {
        .cli = cli, .id = id, .give_up_at = give_up_at, .last_attempt = INT64_MAX};
    if (!watch_to_end(&watch, err))
        return false;
    if (cli->options.json && watch.job)
        print_json(watch.job);
    bool done = json_get_bool(watch.job, "done");
    if (done)
        tell_end(&watch);
    else
        say("Gave up after %s; job %.8s is still %s.", cli->options.timeout, id,
            watch.job ? member(watch.job, "state") : "out of reach");
    if (cli->exit_code == 0)
        cli->exit_code = done ? exit_status_of(watch.job) : EXIT_TIMED_OUT;
    return true;
}

bool command_wait(struct cli *cli, struct error *err) {
    int64_t give_up_at = 0, timeout;
    if (cli->options.timeout && !text_equal(cli->options.timeout, "none")) {
        if (!parse_duration(cli->options.timeout, &timeout, err)) {
            err->code = CODE_USAGE;
            return fail_prefix(err, "--timeout: ");
        }
        give_up_at = clock_monotonic() + timeout;
        cli->deadline = give_up_at + 2 * SECOND; /* For the answer to the last poll. */
    }
    cli->patient = true;
    for (size_t i = 0; i < cli->arguments.words.count; i++) {
        if (wait_for(cli, cli->arguments.words.items[i], give_up_at, err))
            continue;
        if (cli->exit_code == 0 && give_up_at && clock_monotonic() >= cli->deadline)
            cli->exit_code = EXIT_TIMED_OUT;
        return false;
    }
    return true;
}
