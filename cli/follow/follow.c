/* Choosing which of a job's logs `run` and `logs -f` show. */
#include "cli/follow/follow.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/follow/watch.h"
#include "cli/show/describe.h"

static bool outputs_are_one_file(void) {
    struct stat out, errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

static struct log_selection select_logs(const struct log_options *options, const json_t *job) {
    return (struct log_selection){.stream = options->stream,
                                  .fd = STDOUT_FILENO,
                                  .tail = options->tail,
                                  .rank = max_i64(options->rank, 0),
                                  .labelled_ranks = options->all_ranks ? count_ranks(job) : 0};
}

struct log_selection select_logs_for_run(const struct cli *cli, const json_t *job) {
    struct log_selection selection = select_logs(&cli->options.logs, job);
    selection.with_setup = !cli->options.quiet;
    /* Where both streams end up in one place, the combined log keeps their order best. */
    selection.apart = !cli->options.json && !outputs_are_one_file();
    selection.fd = cli->options.json ? STDERR_FILENO : STDOUT_FILENO;
    return selection;
}

struct log_selection select_logs_to_follow(const struct cli *cli, const json_t *job) {
    const struct log_options *options = &cli->options.logs;
    bool past_setup = json_get_text(job, "started_at") && !job_is(job, JOB_PREPARING);
    struct log_selection selection = select_logs(options, job);
    selection.with_setup = !options->stream && !past_setup && !cli->options.quiet;
    return selection;
}

bool failure_was_shown(const struct log_selection *selection, const json_t *job) {
    const json_t *failure = json_object_get(job, "failure");
    bool same_rank = json_get_integer(failure, "rank") == selection->rank;
    if (job_failure_kind(job) == FAILURE_SETUP)
        return selection->with_setup && same_rank;
    return !selection->stream && same_rank;
}

static void report_submission(const struct log_selection *selection, const json_t *job) {
    int64_t trials = count_trials(job);
    if (job_is_sweep(job))
        say("Submitted sweep %s, of %lld trial%s.", member(job, "id"), (long long)trials,
            plural(trials));
    else
        say("Submitted job %s.", member(job, "id"));
    if (count_ranks(job) > 1 && !selection->labelled_ranks && !job_is_sweep(job))
        say("This shows rank 0 of %lld; --all-ranks shows them all.", (long long)count_ranks(job));
}

bool follow_own_job(struct cli *cli, json_t *job, struct error *err) {
    struct log_selection selection = select_logs_for_run(cli, job);
    OWNED(watch_clear)
    struct watch watch = watch_start(cli, member(job, "id"), job_is_sweep(job) ? NULL : &selection);
    if (!cli->options.quiet)
        report_submission(&selection, job);
    if (!watch_update(&watch, job, err) || !watch_to_end(&watch, err))
        return fail_prefix(err, "Lost track of job %.8s, which may still be running. ", watch.id);
    report_end(&watch.reporter, watch.job, !failure_was_shown(&selection, watch.job));
    if (cli->options.json)
        print_json(watch.job);
    cli->exit_code = exit_status_of(watch.job);
    return true;
}

bool follow_logs(struct cli *cli, json_t *job, struct error *err) {
    const struct log_options *options = &cli->options.logs;
    int64_t latest = json_get_integer(job, "attempt");
    if (options->attempt > latest && json_get_bool(job, "done"))
        return fail(err, ERROR_NOT_FOUND,
                    "The job ended after %lld attempt%s. See `jobsubmit attempts %s`.",
                    (long long)latest, plural(latest), describe_id(job).text);
    struct log_selection selection = select_logs_to_follow(cli, job);
    OWNED(watch_clear) struct watch watch = watch_start(cli, member(job, "id"), &selection);
    watch.streamed = max_i64((options->attempt ? options->attempt : latest) - 1, 0);
    if (options->attempt)
        watch.last_attempt = options->attempt;
    if (!watch_update(&watch, job, err) || !watch_to_end(&watch, err))
        return false;
    if (!options->attempt)
        report_end(&watch.reporter, watch.job, !failure_was_shown(&selection, watch.job));
    return true;
}
