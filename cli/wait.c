/* `jobsubmit wait`. However many jobs there are it has one connection: a long poll on the first
 * that has not ended, and between polls a look at the others. */
#include "cli/commands.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/describe.h"
#include "cli/find_job.h"
#include "cli/live_line.h"
#include "cli/watch.h"

#define LOOK_INTERVAL SECOND
#define LOOKS_AT_A_TIME 50

struct vigil {
    struct watch *watches;
    size_t count, left;
    size_t turn; /* Where the next round of looks starts. */
    int64_t looked_at, give_up_at;
};

static void vigil_clear(struct vigil *vigil) {
    for (size_t i = 0; i < vigil->count; i++)
        watch_clear(&vigil->watches[i]);
    free(vigil->watches);
}

static bool set_timeout(struct cli *cli, struct vigil *vigil, struct error *err) {
    int64_t timeout;
    if (!cli->options.timeout || text_equal(cli->options.timeout, "none"))
        return true;
    if (!parse_duration(cli->options.timeout, &timeout, err)) {
        err->code = CODE_USAGE;
        return fail_prefix(err, "--timeout: ");
    }
    vigil->give_up_at = clock_monotonic() + timeout;
    cli->deadline = vigil->give_up_at + 2 * SECOND; /* For the answer to the last poll. */
    return true;
}

static bool find_jobs(struct cli *cli, struct vigil *vigil, struct error *err) {
    const struct strings *words = &cli->arguments.words;
    for (size_t i = 0; i < words->count; i++) {
        OWNED(drop_memory) char *id = NULL;
        if (!find_job(cli, words->items[i], &id, err))
            return false;
        struct watch watch = watch_start(cli, id, NULL);
        watch.news.among = words->count > 1 ? &vigil->left : NULL;
        *APPEND(vigil->watches, vigil->count) = watch;
    }
    vigil->left = vigil->count;
    return true;
}

static bool look_at(struct vigil *vigil, struct watch *watch, int64_t wait, struct error *err) {
    watch->news.holds_live_line = wait > 0;
    if (!watch_once(watch, wait, err))
        return false;
    if (watch_is_over(watch)) {
        vigil->left--;
        news_tell_end(&watch->news, watch->job, true);
    }
    return true;
}

static bool look_around(struct vigil *vigil, size_t most, struct error *err) {
    for (size_t passed = 0; most > 0 && passed < vigil->count; passed++) {
        struct watch *watch = &vigil->watches[vigil->turn++ % vigil->count];
        if (watch_is_over(watch))
            continue;
        if (!look_at(vigil, watch, 0, err))
            return false;
        most--;
    }
    vigil->looked_at = clock_monotonic();
    return true;
}

static bool keep_vigil(struct vigil *vigil, struct error *err) {
    for (struct watch *first = vigil->watches; vigil->left > 0;) {
        while (watch_is_over(first))
            first++;
        int64_t wait = vigil->left > 1 ? LOOK_INTERVAL : LONG_POLL;
        if (vigil->give_up_at)
            wait = min_i64(wait, vigil->give_up_at - clock_monotonic());
        if (wait <= 0)
            return look_around(vigil, SIZE_MAX, err);
        if (!look_at(vigil, first, wait, err))
            return false;
        if (vigil->left > 1 && clock_monotonic() - vigil->looked_at >= LOOK_INTERVAL &&
            !look_around(vigil, LOOKS_AT_A_TIME, err))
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
    OWNED(vigil_clear) struct vigil vigil = {0};
    cli->patient = true;
    if (!set_timeout(cli, &vigil, err) || !find_jobs(cli, &vigil, err) ||
        !keep_vigil(&vigil, err)) {
        if (cli->deadline && clock_monotonic() >= cli->deadline)
            cli->exit_code = EXIT_TIMED_OUT;
        return false;
    }
    live_line_hide();
    for (size_t i = 0; i < vigil.count; i++)
        conclude(cli, &vigil.watches[i]);
    return true;
}
