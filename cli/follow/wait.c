/* `jobsubmit wait`. */
#include "cli/commands.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/connection/find_job.h"
#include "cli/follow/follow_pipeline.h"
#include "cli/follow/watch_set.h"
#include "cli/show/describe.h"
#include "cli/terminal/status_line.h"

static bool set_timeout(struct cli *cli, int64_t *give_up_at, struct error *err) {
    int64_t timeout;
    if (!cli->options.timeout || text_equal(cli->options.timeout, "none"))
        return true;
    if (!parse_duration(cli->options.timeout, &timeout, err)) {
        err->code = CODE_USAGE;
        return fail_prefix(err, "--timeout: ");
    }
    *give_up_at = clock_monotonic() + timeout;
    cli->deadline = *give_up_at + 2 * SECOND; /* For the answer to the last poll. */
    return true;
}

static bool find_jobs(struct cli *cli, struct watch_set *set, struct error *err) {
    const struct strings *words = &cli->arguments.words;
    for (size_t i = 0; i < words->count; i++) {
        OWNED(drop_memory) char *id = NULL;
        if (!find_job(cli, words->items[i], &id, err))
            return false;
        struct watch watch = watch_start(cli, id, NULL);
        watch.reporter.jobs_left = words->count > 1 ? &set->left : NULL;
        *APPEND(set->watches, set->count) = watch;
    }
    set->left = set->count;
    return true;
}

static bool tell_end(void *context, struct watch *watch, struct error *err) {
    (void)context;
    (void)err;
    if (watch_is_over(watch))
        report_end(&watch->reporter, watch->job, true);
    return true;
}

/* In the order of the command line, whatever the order of the ends. */
static void conclude(struct cli *cli, const struct watch *watch) {
    bool done = watch_is_over(watch);
    if (cli->options.json && watch->job)
        print_json(watch->job);
    if (!done)
        say("Gave up after %s; job %.8s is still %s.", cli->options.timeout, watch->id,
            watch->job ? member(watch->job, "state") : "out of reach");
    if (cli->exit_code == 0)
        cli->exit_code = done ? exit_status_of(watch->job) : EXIT_TIMED_OUT;
}

/* Returns false. */
static bool fail_noting_timeout(struct cli *cli) {
    if (cli->deadline && clock_monotonic() >= cli->deadline)
        cli->exit_code = EXIT_TIMED_OUT;
    return false;
}

bool command_wait(struct cli *cli, struct error *err) {
    OWNED(watch_set_clear) struct watch_set set = {.after_poll = tell_end};
    cli->retries_forever = true;
    if (!set_timeout(cli, &set.give_up_at, err) || !find_jobs(cli, &set, err) ||
        !watch_set_run(&set, err))
        return fail_noting_timeout(cli);
    status_line_hide();
    for (size_t i = 0; i < set.count; i++)
        conclude(cli, &set.watches[i]);
    return true;
}

bool command_wait_pipeline(struct cli *cli, const char *id, struct error *err) {
    int64_t give_up_at = 0;
    cli->retries_forever = true;
    return (set_timeout(cli, &give_up_at, err) && await_pipeline(cli, id, give_up_at, err)) ||
           fail_noting_timeout(cli);
}
