#include "cli/show/pipeline_status.h"

#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/connection/find_pipeline.h"
#include "cli/show/describe.h"
#include "cli/show/job_table.h"
#include "cli/show/pipeline_outcome.h"
#include "cli/show/trials.h"
#include "job/diagnosis.h"

static const char *const outcome_words[] = {
    [STEP_LIVE] = "to go",       [STEP_SUCCEEDED] = "succeeded", [STEP_NOT_NEEDED] = "not needed",
    [STEP_FAILED] = "failed",    [STEP_CANCELLED] = "cancelled", [STEP_NEVER_RAN] = "never ran",
    [STEP_REPLACED] = "replaced"};

void print_pipeline_json(const char *id, const json_t *jobs) {
    OWNED(drop_json)
    json_t *pipeline =
        json_pack("{ss ss sO}", "id", id, "state", pipeline_state(jobs), "jobs", jobs);
    print_json(pipeline);
}

static const char *words_before_state(const char *state) {
    if (text_equal(state, "unknown"))
        return "has ended, but its outcome is ";
    return text_equal(state, "running") ? "is " : text_equal(state, "cancelled") ? "was " : "";
}

/* "pipeline-3f2a9c1b7d04 (nightly) failed: 1 succeeded, 1 failed, 2 never ran." */
static char *describe_pipeline(const char *id, const json_t *jobs,
                               const enum step_outcome *outcomes) {
    const char *name = pipeline_tag_of(json_array_get(jobs, 0), PIPELINE_NAME_TAG);
    const char *state = pipeline_state(jobs), *separator = ". Steps: ";
    struct buffer text = {0};
    buffer_add_text(&text, id);
    if (name)
        buffer_printf(&text, " (%s)", name);
    buffer_printf(&text, " %s%s", words_before_state(state), state);
    for (enum step_outcome outcome = 0; outcome < STEP_REPLACED; outcome++) {
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(jobs); i++)
            count += outcomes[i] == outcome;
        if (count == 0)
            continue;
        buffer_printf(&text, "%s%zu %s", separator, count, outcome_words[outcome]);
        separator = ", ";
    }
    size_t gone = pipeline_count_gone(jobs);
    if (gone)
        buffer_printf(&text, ", %zu deleted or expired", gone);
    buffer_add_byte(&text, '.');
    return buffer_take(&text);
}

/* The line of its log that best tells why it failed, or NULL. */
static char *find_cause(const json_t *job) {
    OWNED(drop_memory) char *tail = xstrdup(member(json_object_get(job, "failure"), "log_tail"));
    char *cause = diagnose_cause(job_failure_kind(job), tail);
    if (cause || job_failure_kind(job) != FAILURE_EXIT || !*text_trim(tail))
        return cause;
    const char *last_break = strrchr(tail, '\n');
    return xstrdup(last_break ? last_break + 1 : tail);
}

/* Again, since other steps' output may have buried it. */
static void print_cause(FILE *out, const json_t *job) {
    const json_t *failure = json_object_get(job, "failure");
    OWNED(drop_memory) char *cause = find_cause(job);
    print_labelled(out, RED, "failed:", 8, "Step %s: %s%s%s", step_name(job),
                   member(failure, "message"), cause ? "\n" : "", cause ? cause : "");
}

static void print_rerun_hint(FILE *out, const json_t *job) {
    print_labelled(
        out, CYAN, "hint:", 8,
        "To run it again, with the steps that follow it: `jobsubmit rerun %s%s --downstream`",
        describe_id(job).text, job_is_sweep(job) ? " --failed" : "");
}

static void print_steps_that(FILE *out, enum step_outcome outcome, const json_t *jobs,
                             const enum step_outcome *outcomes) {
    OWNED(strings_clear) struct strings names = {0};
    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (outcomes[i] == outcome)
            strings_add(&names, step_name(json_array_get(jobs, i)));
    OWNED(drop_memory) char *list = strings_join(&names, ", ");
    OWNED(drop_memory) char *label = xasprintf("%s:", outcome_words[outcome]);
    if (names.count)
        print_labelled(out, YELLOW, label, 11, "%s", list);
}

static void print_failures(FILE *out, const json_t *jobs, const enum step_outcome *outcomes) {
    const json_t *culprit = pipeline_culprit(jobs);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (outcomes[i] == STEP_FAILED || (outcomes[i] == STEP_NEVER_RAN && job == culprit))
            print_cause(out, job);
        if (outcomes[i] == STEP_FAILED)
            print_rerun_hint(out, job);
    }
}

void pipeline_report_end(const char *id, const json_t *jobs, bool quiet) {
    if (quiet && pipeline_has_succeeded(jobs))
        return;
    OWNED(drop_memory) enum step_outcome *outcomes = pipeline_outcomes(jobs);
    OWNED(drop_memory) char *summary = describe_pipeline(id, jobs, outcomes);
    say("%s", summary);
    print_failures(stderr, jobs, outcomes);
    print_steps_that(stderr, STEP_CANCELLED, jobs, outcomes);
    print_steps_that(stderr, STEP_NEVER_RAN, jobs, outcomes);
}

static void print_table(const json_t *jobs, const enum step_outcome *outcomes) {
    OWNED(table_clear) struct table table = table_new("ID\tSTEP~\tSTATE\tRAN?\tNOTE");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const char *state =
            outcomes[i] == STEP_LIVE ? member(job, "state") : outcome_words[outcomes[i]];
        table_add_text(&table, describe_id(job).text);
        table_add_text(&table, step_name(job));
        table_add(&table, state_colour(state), "%s", state);
        table_add_text(&table, describe_run_time(job).text);
        job_table_add_note(&table, job);
    }
    table_print(&table);
}

bool command_status_pipeline(struct cli *cli, const char *id, struct error *err) {
    if (trials_are_asked_for(&cli->options.list))
        return fail_usage(err, "--sort, --state, --limit and --all choose among a sweep's trials, "
                               "and this is a pipeline. Leave them out.");
    OWNED(drop_json) json_t *jobs = NULL;
    if (!find_pipeline(cli, id, &jobs, err))
        return false;
    if (cli->options.json) {
        print_pipeline_json(id, jobs);
        return true;
    }
    OWNED(drop_memory) enum step_outcome *outcomes = pipeline_outcomes(jobs);
    OWNED(drop_memory) char *summary = describe_pipeline(id, jobs, outcomes);
    print_paragraph(stdout, 0, "%s", summary);
    putchar('\n');
    print_table(jobs, outcomes);
    print_failures(stdout, jobs, outcomes);
    return true;
}
