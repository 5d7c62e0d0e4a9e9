#include "cli/follow/follow_pipeline.h"

#include "base/text.h"
#include "cli/connection/find_pipeline.h"
#include "cli/follow/follow.h"
#include "cli/follow/watch_set.h"
#include "cli/show/describe.h"
#include "cli/show/pipeline_outcome.h"
#include "cli/show/pipeline_status.h"
#include "cli/submit/cancel.h"
#include "cli/terminal/status_line.h"

/* Each takes up to three threads and four connections. The others' logs are shown later. */
#define MOST_STREAMED_RANKS 32

struct step_view {
    size_t index; /* In `jobs`. */
    char *label;
    struct log_selection selection;
    bool was_put_off;
};

struct follower {
    struct cli *cli;
    const char *id;
    json_t *jobs; /* Borrowed, and kept up to date. Those that a rerun replaced are not watched. */
    struct log_selection (*select_logs)(const struct cli *, const json_t *job); /* Or NULL. */
    struct watch_set set;
    struct watch_group group;
    struct step_view *views; /* One for each watch. */
    int64_t streamed_ranks;
};

static void follower_clear(struct follower *follower) {
    watch_set_clear(&follower->set);
    for (size_t i = 0; i < follower->set.count; i++)
        free(follower->views[i].label);
    free(follower->views);
}

static struct step_view *view_of(const struct follower *follower, const struct watch *watch) {
    return &follower->views[watch - follower->set.watches];
}

static void add_activity(struct buffer *line, const char *label, const json_t *job) {
    OWNED(drop_memory) char *progress = describe_progress(job);
    buffer_printf(line, "; %s: ", label);
    if (job_is(job, JOB_QUEUED))
        buffer_printf(line, "waiting [%s]", member(json_object_get(job, "waiting"), "reason"));
    else if (job_is_sweep(job))
        buffer_add_text(line, progress);
    else
        buffer_printf(line, "%s %s%s%s", member(job, "state"), describe_run_time(job).text,
                      *progress ? " " : "", progress);
}

/* "1 of 4 steps done; train: running 12s loss=0.3; plot: waiting [resources]" */
static void show_status(void *context) {
    const struct follower *follower = context;
    const struct watch_set *set = &follower->set;
    char spinner = status_spinner(&set->watches->reporter);
    if (!spinner || !can_show_status_line(&set->watches->reporter))
        return;
    OWNED(buffer_clear) struct buffer line = {0};
    for (size_t i = 0; i < set->count; i++) {
        const json_t *job = set->watches[i].job;
        if (!json_get_bool(job, "done") && job_wait_reason(job) != WAIT_DEPENDENCY)
            add_activity(&line, follower->views[i].label, job);
    }
    status_line_show("%c %zu of %zu steps done%s", spinner, set->count - set->left, set->count,
                     buffer_text(&line));
}

static bool cancel_all(void *context, struct error *err) {
    struct follower *follower = context;
    for (size_t i = 0; i < follower->set.count; i++)
        follower->set.watches[i].cancelled = true;
    say("Cancelling %s. Press Ctrl-C again to leave at once.", follower->id);
    return cancel_steps(follower->cli, follower->id, follower->jobs, &(int64_t){0}, err);
}

/* One that has ended is never put off, since its failure must be told now. */
static bool start_output(struct follower *follower, struct watch *watch, struct error *err) {
    struct step_view *view = view_of(follower, watch);
    if (!follower->select_logs || watch->selection || job_is_sweep(watch->job) ||
        json_get_integer(watch->job, "attempt") == 0)
        return true;
    bool is_verbose = !follower->cli->options.quiet;
    if (follower->streamed_ranks >= MOST_STREAMED_RANKS && !watch_is_over(watch)) {
        if (!view->was_put_off && is_verbose)
            say("Step %s: Its output comes later, since %d logs are being shown.", view->label,
                MOST_STREAMED_RANKS);
        view->was_put_off = true;
        return true;
    }
    if (count_ranks(watch->job) > 1 && !view->selection.labelled_ranks && is_verbose)
        say("Step %s: This shows rank 0 of %lld; --all-ranks shows them all.", view->label,
            (long long)count_ranks(watch->job));
    follower->streamed_ranks += max_i64(view->selection.labelled_ranks, 1);
    watch->selection = &view->selection;
    return watch_update(watch, json_array_get(follower->jobs, view->index), err);
}

static void report_step_end(const struct follower *follower, const struct watch *watch) {
    const json_t *job = watch->job;
    const char *label = watch->reporter.step;
    if (job_failure_kind(job) != FAILURE_DEPENDENCY)
        report_end(&watch->reporter, job,
                   !watch->selection || !failure_was_shown(watch->selection, job));
    else if (!follower->cli->options.quiet)
        say("Step %s does not run. %s", label, member(json_object_get(job, "failure"), "message"));
}

static bool after_poll(void *context, struct watch *watch, struct error *err) {
    struct follower *follower = context;
    json_array_set(follower->jobs, view_of(follower, watch)->index, watch->job);
    if (!start_output(follower, watch, err) || !watch_check_streaming(watch, err))
        return false;
    if (!watch_is_over(watch))
        return true;
    if (!watch_to_end(watch, err))
        return false;
    if (watch->selection)
        follower->streamed_ranks -= max_i64(watch->selection->labelled_ranks, 1);
    report_step_end(follower, watch);
    return true;
}

static void add_step(struct follower *follower, size_t index) {
    const json_t *job = json_array_get(follower->jobs, index);
    struct step_view *view = &follower->views[follower->set.count];
    *view = (struct step_view){index, .label = text_printable(step_name(job), false)};
    if (follower->select_logs)
        view->selection = follower->select_logs(follower->cli, job);
    view->selection.step = view->label;
    if (count_ranks(job) == 1)
        view->selection.labelled_ranks = 0;
    struct watch watch = watch_start(follower->cli, member(job, "id"), NULL);
    watch.group = &follower->group;
    watch.reporter.step = view->label;
    watch.reporter.with_output = follower->select_logs != NULL;
    /* As for one job, whoever comes late begins at the latest attempt. */
    watch.streamed = max_i64(json_get_integer(job, "attempt") - 1, 0);
    *APPEND(follower->set.watches, follower->set.count) = watch;
}

static bool follow(struct follower *follower, struct error *err) {
    struct watch_set *set = &follower->set;
    follower->group = (struct watch_group){show_status, cancel_all, follower};
    set->after_poll = after_poll;
    set->context = follower;
    follower->views = xcalloc(json_array_size(follower->jobs), sizeof *follower->views);
    for (size_t i = 0; i < json_array_size(follower->jobs); i++)
        if (!step_is_replaced(follower->jobs, i))
            add_step(follower, i);
    for (size_t i = 0; i < set->count; i++) {
        struct watch *watch = &set->watches[i];
        if (!watch_update(watch, json_array_get(follower->jobs, follower->views[i].index), err) ||
            !after_poll(follower, watch, err))
            return false;
        set->left += !watch_is_over(watch);
    }
    if (!watch_set_run(set, err))
        return false;
    status_line_hide();
    if (set->left)
        say("Gave up after %s; %zu of the %zu steps have yet to end.",
            follower->cli->options.timeout, set->left, set->count);
    else
        pipeline_report_end(follower->id, follower->jobs, follower->cli->options.quiet);
    return true;
}

static void conclude(const struct follower *follower) {
    struct cli *cli = follower->cli;
    if (cli->options.json)
        print_pipeline_json(follower->id, follower->jobs);
    const json_t *culprit = pipeline_culprit(follower->jobs);
    if (follower->set.left)
        cli->exit_code = EXIT_TIMED_OUT;
    else if (culprit)
        cli->exit_code = exit_status_of(culprit);
    else
        cli->exit_code = pipeline_has_succeeded(follower->jobs) ? 0 : EXIT_NO_JOB_STATUS;
}

bool follow_own_pipeline(struct cli *cli, const char *id, json_t *jobs, struct error *err) {
    OWNED(follower_clear)
    struct follower follower = {cli, id, jobs, .select_logs = select_logs_for_run};
    if (!cli->options.quiet)
        say("Submitted %s, of %zu step%s.", id, json_array_size(jobs),
            plural((int64_t)json_array_size(jobs)));
    if (!follow(&follower, err))
        return fail_prefix(err, "Lost track of %s, which may still be running. ", id);
    conclude(&follower);
    return true;
}

bool follow_pipeline_logs(struct cli *cli, const char *id, struct error *err) {
    OWNED(drop_json) json_t *jobs = NULL;
    if (!find_pipeline(cli, id, &jobs, err))
        return false;
    OWNED(follower_clear)
    struct follower follower = {cli, id, jobs, .select_logs = select_logs_to_follow};
    return follow(&follower, err);
}

bool await_pipeline(struct cli *cli, const char *id, int64_t give_up_at, struct error *err) {
    OWNED(drop_json) json_t *jobs = NULL;
    if (!find_pipeline(cli, id, &jobs, err))
        return false;
    OWNED(follower_clear) struct follower follower = {cli, id, jobs, .set.give_up_at = give_up_at};
    if (!follow(&follower, err))
        return false;
    conclude(&follower);
    return true;
}
