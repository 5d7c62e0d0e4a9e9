/* `jobsubmit metrics`: fetches curves, and says what they lack. */
#include "cli/commands.h"

#include <string.h>

#include "base/text.h"
#include "cli/connection/find_job.h"
#include "cli/connection/remote.h"
#include "cli/show/curves.h"
#include "cli/show/describe.h"
#include "cli/terminal/terminal.h"
#include "job/curve.h"

#define CHARTS_BY_DEFAULT 6
#define TRIALS_IN_A_CHART 26
#define POINTS_IN_A_CHART "500"
#define ALL_POINTS "1000000"
#define MOST_NAMES_SAID 20

static bool draws(const struct cli *cli) {
    return !cli->options.json && !cli->options.metrics.csv;
}

static char *path_of(const struct cli *cli, const char *id) {
    const struct metrics_options *options = &cli->options.metrics;
    OWNED(drop_memory) char *series = strings_join(&options->series, ",");
    struct buffer path = {0};
    buffer_printf(&path, "/jobs/%s/metrics", id);
    query_add(&path, "series", options->series.count ? series : NULL);
    query_add(&path, "attempt", options->attempt);
    query_add(&path, "rank", options->rank);
    query_add(&path, "points",
              options->points ? options->points
              : draws(cli)    ? POINTS_IN_A_CHART
                              : ALL_POINTS);
    return buffer_take(&path);
}

static void add_job(json_t *jobs, json_t *curves, const json_t *job) {
    const char *name = member(job, "name");
    const json_t *index = json_object_get(curves, "index");
    OWNED(buffer_clear) struct buffer label = {0};
    if (index && *name)
        buffer_printf(&label, "%s/%lld", name, (long long)json_integer_value(index));
    else if (index)
        buffer_printf(&label, "%.8s/%lld", member(job, "id"), (long long)json_integer_value(index));
    else
        buffer_printf(&label, "%.8s%s%s", member(job, "id"), *name ? " " : "", name);
    json_object_set_new(curves, "name", json_string(name));
    json_object_set_new(curves, "label", json_string(label.data));
    if (!index)
        json_object_set(curves, "index", json_object_get(job, "index"));
    json_array_append(jobs, curves);
}

/* Adds the job, or a sweep's trials; or prints them, as JSON. */
static bool fetch(struct cli *cli, const char *word, int64_t limit, json_t *jobs,
                  struct error *err) {
    OWNED(drop_memory) char *id = NULL;
    OWNED(drop_json) json_t *job = NULL, *reply = NULL;
    if (!find_job(cli, word, &id, err) || !remote_get(cli, &job, err, "/jobs/%s", id))
        return false;
    OWNED(drop_memory) char *path = path_of(cli, id);
    bool is_sweep = json_is_object(json_object_get(job, "counts"));
    if (is_sweep ? !remote_list(cli, path, "trials", limit, &reply, err)
                 : !remote_call_path(cli, "GET", path, NULL, &reply, err))
        return false;
    json_object_set_new(reply, "id", json_string(id));
    if (cli->options.json) {
        print_json(reply);
        return true;
    }
    const json_t *trials = json_object_get(reply, "trials");
    for (size_t i = 0; i < json_array_size(trials); i++)
        add_job(jobs, json_array_get(trials, i), job);
    if (!is_sweep)
        add_job(jobs, reply, job);
    else if (json_get_text(reply, "next"))
        say("These are the first %zu trials of %s. --limit 0 gives all, and %s/7 one.",
            json_array_size(trials), word, word);
    return true;
}

/* Each once, since a sweep's trials tend to have the same. */
static void say_notes(const json_t *jobs) {
    OWNED(drop_json) json_t *whose = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        const json_t *note;
        EACH(note, job, "notes") {
            const char *text = json_string_value(note);
            if (!json_object_get(whose, text))
                json_object_set_new(whose, text, json_array());
            json_array_append(json_object_get(whose, text), job);
        }
    }
    const char *note;
    json_t *list;
    json_object_foreach (whose, note, list) {
        const char *label = member(json_array_get(list, 0), "label");
        if (json_array_size(list) > 1)
            say_warning("%s and %zu more: %s", label, json_array_size(list) - 1, note);
        else
            say_warning("%s: %s", label, note);
    }
}

static void add_once(struct strings *names, const char *name) {
    if (name && !strings_contain(names, name))
        strings_add(names, name);
}

/* The names of all the jobs' series, and of those among them whose points are here. */
static void list_series(const json_t *jobs, struct strings *all, struct strings *fetched) {
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i), *name;
        EACH(name, job, "names") {
            const char *text = json_string_value(name);
            add_once(all, text);
            if (json_array_size(json_object_get(json_object_get(job, "series"), text)))
                add_once(fetched, text);
        }
    }
    strings_sort(all);
    strings_sort(fetched);
}

static char *some_names(const struct strings *names) {
    struct strings first = {names->items, (size_t)min_i64((int64_t)names->count, MOST_NAMES_SAID)};
    OWNED(drop_memory) char *list = strings_join(&first, ", ");
    return first.count < names->count
               ? xasprintf("%s and %zu more", list, names->count - first.count)
               : TAKE(list);
}

static bool is_among(const char *wanted, const struct strings *names) {
    for (size_t i = 0; text_ends_with(wanted, "*") && i < names->count; i++)
        if (strncmp(names->items[i], wanted, strlen(wanted) - 1) == 0)
            return true;
    return strings_contain(names, wanted);
}

/* A word may be one name that has commas, or a list. */
static bool check_wanted(const struct strings *words, const struct strings *all,
                         struct error *err) {
    OWNED(strings_clear) struct strings wanted = {0};
    for (size_t i = 0; i < words->count; i++)
        if (!is_among(words->items[i], all))
            strings_split(&wanted, words->items[i], ',');
    OWNED(drop_memory) char *names = all->count ? some_names(all) : xstrdup("none so far");
    for (size_t i = 0; i < wanted.count; i++)
        if (!is_among(wanted.items[i], all))
            return fail(err, ERROR_NOT_FOUND, "There is no series \"%.128s\". There are: %s.",
                        wanted.items[i], names);
    return true;
}

/* By default, only the first of these kinds that the jobs have is drawn. */
enum series_kind { REPORTED, OF_LOCAL_RANK, SYSTEM };

static enum series_kind kind_of(const char *name) {
    if (text_starts_with(name, SYSTEM_SERIES))
        return SYSTEM;
    return text_starts_with(name, LOCAL_RANK_SERIES) ? OF_LOCAL_RANK : REPORTED;
}

static void draw(const json_t *jobs, const struct strings *names, bool are_chosen) {
    enum series_kind first = SYSTEM;
    for (size_t i = 0; i < names->count; i++)
        if (kind_of(names->items[i]) < first)
            first = kind_of(names->items[i]);
    OWNED(strings_clear) struct strings rest = {0};
    for (size_t i = 0, drawn = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (!are_chosen && (drawn == CHARTS_BY_DEFAULT || kind_of(name) != first)) {
            strings_add(&rest, name);
            continue;
        }
        if (drawn++)
            putchar('\n');
        curves_print_chart(jobs, name);
    }
    OWNED(drop_memory) char *list = some_names(&rest);
    if (rest.count)
        say("--series also draws: %s.", list);
}

static void say_other_ranks(const struct cli *cli, const json_t *jobs) {
    for (size_t i = 0; i < json_array_size(jobs) && !cli->options.metrics.rank; i++) {
        const json_t *ranks = json_object_get(json_array_get(jobs, i), "ranks");
        long long last = json_integer_value(json_array_get(ranks, json_array_size(ranks) - 1));
        if (last > 0) {
            say("These are the curves of rank 0. Others have their own, up to --rank %lld.", last);
            return;
        }
    }
}

static bool show(const struct cli *cli, const json_t *jobs, struct error *err) {
    const struct metrics_options *options = &cli->options.metrics;
    OWNED(strings_clear) struct strings all = {0}, fetched = {0};
    list_series(jobs, &all, &fetched);
    bool is_known = check_wanted(&options->series, &all, err);
    if (is_known && options->csv)
        curves_print_csv(jobs);
    else if (is_known)
        draw(jobs, &fetched, options->series.count > 0);
    if (is_known && !fetched.count)
        say("There are no points. A job makes its own with jobsubmit.report, "
            "$JOBSUBMIT_METRICS_FILE or --metric, and has system series after 5 seconds.");
    say_other_ranks(cli, jobs);
    say_notes(jobs);
    return is_known;
}

bool command_metrics(struct cli *cli, struct error *err) {
    const struct metrics_options *options = &cli->options.metrics;
    int64_t limit = draws(cli) ? TRIALS_IN_A_CHART : 0;
    if (options->csv && cli->options.json)
        return fail_usage(err, "--csv and --json contradict each other. Keep one.");
    if (options->limit && (!text_to_integer(options->limit, &limit) || limit < 0))
        return fail_usage(err, "--limit takes a number of trials, or 0 for all.");
    OWNED(drop_json) json_t *jobs = json_array();
    for (size_t i = 0; i < cli->arguments.words.count; i++)
        if (!fetch(cli, cli->arguments.words.items[i], limit, jobs, err))
            return false;
    return cli->options.json || show(cli, jobs, err);
}
