/* `jobsubmit cancel`, of the jobs that are named or of those that filters choose. */
#include "cli/submit/cancel.h"

#include <unistd.h>

#include "cli/commands.h"
#include "cli/connection/find_pipeline.h"
#include "cli/connection/remote.h"
#include "cli/show/describe.h"
#include "cli/show/job_filters.h"
#include "cli/show/job_table.h"
#include "cli/submit/upload.h"
#include "cli/terminal/question.h"

#define MOST_SHOWN 20
#define IDS_AT_A_TIME 1000

/* Of the trial that has just been cancelled, which may not have ended yet. */
static void tell_fate_of_sweep(struct cli *cli, const json_t *trial) {
    OWNED(drop_json) json_t *sweep = NULL;
    if (!remote_get(cli, &sweep, &(struct error){0}, "/jobs/%s", member(trial, "parent")) ||
        !job_is_sweep(sweep) || job_is(sweep, JOB_STOPPING) || job_is(sweep, JOB_CANCELLED))
        return;
    int64_t failures = count_unsuccessful_trials(sweep) + !json_get_bool(trial, "done");
    if (failures == sweep_max_failures(sweep) + 1)
        say("So its sweep %s, and with it any job that waits for its success. A sweep "
            "that is submitted with --max-failures can spare some trials.",
            json_get_bool(sweep, "done") ? "has failed" : "will fail");
}

static bool cancel_job(struct cli *cli, const char *id, struct error *err) {
    OWNED(drop_json) json_t *before = NULL;
    OWNED(drop_json) json_t *job = NULL;
    /* The reply does not tell whether it had been cancelled, which only the sentence needs. */
    if ((!cli->options.json && !remote_get(cli, &before, err, "/jobs/%s", id)) ||
        !remote_call(cli, "POST", NULL, &job, err, "/jobs/%s/cancel", id))
        return false;
    if (cli->options.json) {
        print_json(job);
        return true;
    }
    bool worked = job_is(job, JOB_CANCELLED) || !json_get_bool(job, "done");
    OWNED(drop_memory) char *title = describe_job(job);
    print_paragraph(stdout, 0, "Job %s %s %s.", title,
                    job_is(before, JOB_CANCELLED) ? "was already"
                    : worked                      ? "is"
                                                  : "had already",
                    member(job, "state"));
    if (worked && !json_get_bool(before, "done") && json_object_get(job, "index") &&
        json_get_text(job, "parent"))
        tell_fate_of_sweep(cli, job);
    return true;
}

/* What the filters chose when the user was asked. */
struct choice {
    struct strings ids, owners;
    json_t *shown; /* The first few, as a page. */
    int64_t started, trials;
};

static void choice_clear(struct choice *choice) {
    strings_clear(&choice->ids);
    strings_clear(&choice->owners);
    json_decref(choice->shown);
}

static void add_to_choice(struct choice *choice, json_t *job) {
    if (choice->ids.count < MOST_SHOWN)
        json_array_append(json_object_get(choice->shown, "jobs"), job);
    strings_add(&choice->ids, member(job, "id"));
    if (!strings_contain(&choice->owners, member(job, "owner")))
        strings_add(&choice->owners, member(job, "owner"));
    choice->started += !job_is(job, JOB_QUEUED);
    choice->trials +=
        count_trials(job) - count_trials_in(job, JOB_SUCCEEDED) - count_unsuccessful_trials(job);
}

static bool choose(struct cli *cli, const char *path, struct choice *choice, struct error *err) {
    OWNED(drop_memory) char *cursor = NULL;
    do {
        OWNED(buffer_clear) struct buffer page_path = {0};
        OWNED(drop_json) json_t *page = NULL;
        buffer_add_text(&page_path, path);
        query_add(&page_path, "dry_run", "true");
        query_add(&page_path, "limit", "1000");
        query_add(&page_path, "cursor", cursor);
        if (!remote_call_path(cli, "POST", page_path.data, NULL, &page, err))
            return false;
        json_t *job;
        EACH(job, page, "jobs") {
            add_to_choice(choice, job);
        }
        free(cursor);
        cursor = xstrdup(json_get_text(page, "next"));
    } while (cursor);
    return true;
}

/* "12 jobs of 2 owners (3 started), with 40 unfinished trials" */
static char *describe_choice(const struct choice *choice) {
    struct buffer text = {0};
    buffer_printf(&text, "%zu job%s of ", choice->ids.count, plural((int64_t)choice->ids.count));
    if (choice->owners.count == 1)
        buffer_add_text(&text, choice->owners.items[0]);
    else
        buffer_printf(&text, "%zu owners", choice->owners.count);
    if (choice->started)
        buffer_printf(&text, " (%lld started)", (long long)choice->started);
    if (choice->trials)
        buffer_printf(&text, ", with %lld unfinished trial%s", (long long)choice->trials,
                      plural(choice->trials));
    return buffer_take(&text);
}

static void print_choice(const struct choice *choice) {
    job_table_print(choice->shown);
    if (choice->ids.count > MOST_SHOWN)
        printf("and %zu more\n", choice->ids.count - MOST_SHOWN);
    fflush(stdout);
}

static bool confirm(const struct cli *cli, const struct choice *choice, struct error *err) {
    if (cli->options.yes || !isatty(STDIN_FILENO))
        return true;
    if (!cli->options.json)
        print_choice(choice);
    OWNED(drop_memory) char *jobs = describe_choice(choice);
    OWNED(drop_memory) char *question = xasprintf("Cancel %s?", jobs);
    return question_ask(question) || fail(err, ERROR_CONFLICT, "Nothing was cancelled.");
}

/* With the filters again, so that one that was chosen as queued, and has started, is spared. */
static bool cancel_chosen(struct cli *cli, const char *path, const struct strings *ids,
                          int64_t *count, struct error *err) {
    for (size_t done = 0; done < ids->count; done += IDS_AT_A_TIME) {
        struct strings part = {ids->items + done, min_i64(IDS_AT_A_TIME, ids->count - done)};
        OWNED(drop_json) json_t *body = json_pack("{so}", "ids", json_from_strings(&part));
        OWNED(drop_json) json_t *reply = NULL;
        if (!remote_call_path(cli, "POST", path, body, &reply, err))
            return done && fail_prefix(err, "%lld of the %zu jobs are cancelled. ",
                                       (long long)*count, ids->count);
        *count += json_get_integer(reply, "cancelled");
    }
    return true;
}

static void report(const struct cli *cli, const struct choice *choice, int64_t count) {
    int64_t others = (int64_t)choice->ids.count - count;
    if (cli->options.json) {
        OWNED(drop_json)
        json_t *reply = cli->options.dry_run
                            ? json_pack("{so}", "ids", json_from_strings(&choice->ids))
                            : json_pack("{sI}", "cancelled", (json_int_t)count);
        print_json(reply);
    } else if (choice->ids.count == 0) {
        job_filters_say_none(&cli->options.list, "No job that could be cancelled matches.");
    } else if (cli->options.dry_run) {
        OWNED(drop_memory) char *jobs = describe_choice(choice);
        print_choice(choice);
        print_paragraph(stdout, 0, "It would cancel %s.", jobs);
    } else {
        print_paragraph(stdout, 0, "Cancelled %lld job%s.", (long long)count, plural(count));
        if (others)
            say("%lld more had ended, had been cancelled, or no longer matched.",
                (long long)others);
    }
}

static bool cancel_by_filter(struct cli *cli, struct error *err) {
    OWNED(buffer_clear) struct buffer path = {0};
    OWNED(choice_clear) struct choice choice = {.shown = json_pack("{s[]}", "jobs")};
    buffer_add_text(&path, "/jobs/cancel");
    if (!job_filters_add(cli, &path, err) || !choose(cli, path.data, &choice, err))
        return false;
    int64_t count = 0;
    if (choice.ids.count > 0 && !cli->options.dry_run &&
        !(confirm(cli, &choice, err) && cancel_chosen(cli, path.data, &choice.ids, &count, err)))
        return false;
    report(cli, &choice, count);
    return true;
}

static bool check_no_filters(const struct cli *cli, struct error *err) {
    return !(job_filters_given(cli) || cli->options.dry_run) ||
           fail_usage(err, "Filters and --dry-run cannot go with JOB. Name the jobs, or choose "
                           "them by filters alone.");
}

bool command_cancel(struct cli *cli, struct error *err) {
    if (cli->arguments.words.count == 0)
        return job_filters_given(cli)
                   ? cancel_by_filter(cli, err)
                   : fail_usage(err, "An argument is missing. Name the jobs, or choose them with "
                                     "--mine or another filter of `jobsubmit list`.");
    if (!check_no_filters(cli, err))
        return false;
    cli_run_on_jobs(cli, cancel_job);
    return true;
}

/* For the first release, which cannot cancel by filter. */
static bool cancel_each(struct cli *cli, const struct strings *ids, int64_t *count,
                        struct error *err) {
    for (size_t i = 0; i < ids->count; i++) {
        OWNED(drop_json) json_t *job = NULL;
        if (!remote_call(cli, "POST", NULL, &job, err, "/jobs/%s/cancel", ids->items[i]))
            return false;
        *count += job_is(job, JOB_CANCELLED) || job_is(job, JOB_STOPPING);
    }
    return true;
}

bool cancel_steps(struct cli *cli, const char *id, const json_t *jobs, int64_t *count,
                  struct error *err) {
    OWNED(strings_clear) struct strings live = {0};
    /* The last first, or a cancel would start the steps that follow it `on: any`. */
    for (size_t i = json_array_size(jobs); i-- > 0;)
        if (!json_get_bool(json_array_get(jobs, i), "done"))
            strings_add(&live, member(json_array_get(jobs, i), "id"));
    OWNED(drop_json) json_t *version = NULL;
    OWNED(drop_memory) char *path = xasprintf("/jobs/cancel?metadata." PIPELINE_TAG "=%s", id);
    return remote_get(cli, &version, err, "/version") &&
           (server_has_trees(version) ? cancel_chosen(cli, path, &live, count, err)
                                      : cancel_each(cli, &live, count, err));
}

bool command_cancel_pipeline(struct cli *cli, const char *id, struct error *err) {
    OWNED(drop_json) json_t *jobs = NULL;
    int64_t count = 0;
    if (!check_no_filters(cli, err) || !find_pipeline(cli, id, &jobs, err) ||
        !cancel_steps(cli, id, jobs, &count, err))
        return false;
    OWNED(drop_json) json_t *reply = json_pack("{sI}", "cancelled", (json_int_t)count);
    if (cli->options.json)
        print_json(reply);
    else if (count)
        print_paragraph(stdout, 0, "Cancelled %lld step%s of %s.", (long long)count, plural(count),
                        id);
    else
        print_paragraph(stdout, 0, "Every step of %s had ended, or had been cancelled.", id);
    return true;
}
