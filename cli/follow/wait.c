/* `jobsubmit wait`. However many jobs there are it has one connection: a long poll on the first
 * that has not ended, and between polls a quick poll of the others. */
#include "cli/commands.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/connection/find_job.h"
#include "cli/follow/watch.h"
#include "cli/show/describe.h"
#include "cli/terminal/status_line.h"

#define POLL_INTERVAL SECOND
#define POLLS_AT_A_TIME 50

struct wait_set {
    struct watch *watches;
    size_t count, left;
    size_t turn; /* Where the next round of polls starts. */
    int64_t polled_at, give_up_at;
};

static void wait_set_clear(struct wait_set *set) {
    for (size_t i = 0; i < set->count; i++)
        watch_clear(&set->watches[i]);
    free(set->watches);
}

static bool set_timeout(struct cli *cli, struct wait_set *set, struct error *err) {
    int64_t timeout;
    if (!cli->options.timeout || text_equal(cli->options.timeout, "none"))
        return true;
    if (!parse_duration(cli->options.timeout, &timeout, err)) {
        err->code = CODE_USAGE;
        return fail_prefix(err, "--timeout: ");
    }
    set->give_up_at = clock_monotonic() + timeout;
    cli->deadline = set->give_up_at + 2 * SECOND; /* For the answer to the last poll. */
    return true;
}

static bool find_jobs(struct cli *cli, struct wait_set *set, struct error *err) {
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

static bool poll_one(struct wait_set *set, struct watch *watch, int64_t wait, struct error *err) {
    watch->reporter.owns_status_line = wait > 0;
    if (!watch_once(watch, wait, err))
        return false;
    if (watch_is_over(watch)) {
        set->left--;
        report_end(&watch->reporter, watch->job, true);
    }
    return true;
}

static bool poll_others(struct wait_set *set, size_t most, struct error *err) {
    for (size_t passed = 0; most > 0 && passed < set->count; passed++) {
        struct watch *watch = &set->watches[set->turn++ % set->count];
        if (watch_is_over(watch))
            continue;
        if (!poll_one(set, watch, 0, err))
            return false;
        most--;
    }
    set->polled_at = clock_monotonic();
    return true;
}

static bool wait_for_all(struct wait_set *set, struct error *err) {
    for (struct watch *first = set->watches; set->left > 0;) {
        while (watch_is_over(first))
            first++;
        int64_t wait = set->left > 1 ? POLL_INTERVAL : LONG_POLL;
        if (set->give_up_at)
            wait = min_i64(wait, set->give_up_at - clock_monotonic());
        if (wait <= 0)
            return poll_others(set, SIZE_MAX, err);
        if (!poll_one(set, first, wait, err))
            return false;
        if (set->left > 1 && clock_monotonic() - set->polled_at >= POLL_INTERVAL &&
            !poll_others(set, POLLS_AT_A_TIME, err))
            return false;
    }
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

bool command_wait(struct cli *cli, struct error *err) {
    OWNED(wait_set_clear) struct wait_set set = {0};
    cli->retries_forever = true;
    if (!set_timeout(cli, &set, err) || !find_jobs(cli, &set, err) || !wait_for_all(&set, err)) {
        if (cli->deadline && clock_monotonic() >= cli->deadline)
            cli->exit_code = EXIT_TIMED_OUT;
        return false;
    }
    status_line_hide();
    for (size_t i = 0; i < set.count; i++)
        conclude(cli, &set.watches[i]);
    return true;
}
