/* From what a user calls a job to its id. */
#include "cli/connection/find_job.h"

#include <string.h>

#include "base/text.h"
#include "base/uuid_text.h"
#include "cli/connection/find_pipeline.h"
#include "cli/connection/remote.h"
#include "cli/show/describe.h"

#define SHORT_ID_SIZE 8
#define RECENT_JOBS 100
#define MOST_NAMESAKES 5

static bool could_start_an_id(const char *word) {
    char id[] = "00000000-0000-0000-0000-000000000000";
    size_t size = strlen(word);
    if (size >= sizeof id)
        return false;
    for (size_t i = 0; i < size; i++)
        id[i] = word[i];
    return uuid_text_parse(id, &(struct uuid_text){0});
}

bool looks_like_an_id(const char *word) {
    return strlen(word) >= SHORT_ID_SIZE && could_start_an_id(word);
}

static const char *id_at(const json_t *reply, size_t index) {
    return json_get_text(json_array_get(json_object_get(reply, "jobs"), index), "id");
}

/* The first `count` of the jobs that `path` and one more filter choose. */
static bool list_where(struct cli *cli, const char *path, const char *key, const char *value,
                       int64_t count, json_t **reply, struct error *err) {
    OWNED(buffer_clear) struct buffer query = {0};
    buffer_add_text(&query, path);
    query_add(&query, key, value);
    return remote_list(cli, query.data, "jobs", count, reply, err);
}

/* Or `cancel train` would seem to have stopped them all, and `wait train` to have seen them end. */
static void mention_namesakes(struct cli *cli, const char *name, const char *newest) {
    OWNED(drop_json) json_t *reply = NULL;
    list_where(cli, "/jobs?mine=true&state=queued,preparing,running", "name", name, MOST_NAMESAKES,
               &reply, &(struct error){0});
    OWNED(strings_clear) struct strings others = {0};
    const json_t *job;
    EACH(job, reply, "jobs") {
        if (!text_equal(member(job, "id"), newest))
            strings_addf(&others, "%.8s (%s)", member(job, "id"), member(job, "state"));
    }
    if (others.count == 0)
        return;
    OWNED(drop_memory) char *list = strings_join(&others, ", ");
    say_warning("\"%s\" means your newest job of that name, %.8s. %s: %s%s.", name, newest,
                others.count == 1 ? "Another of that name is live" : "Others of that name are live",
                list, json_get_text(reply, "next") ? " and more" : "");
}

/* Both leave *id NULL if there is no such job. */
static bool find_by_name(struct cli *cli, const char *name, char **id, struct error *err) {
    OWNED(drop_json) json_t *reply = NULL;
    if (!list_where(cli, "/jobs?mine=true", "name", name, 1, &reply, err))
        return false;
    *id = xstrdup(id_at(reply, 0));
    if (json_get_text(reply, "next"))
        mention_namesakes(cli, name, *id);
    return true;
}

static bool find_by_prefix(struct cli *cli, const char *prefix, char **id, struct error *err) {
    OWNED(drop_json) json_t *reply = NULL;
    if (!could_start_an_id(prefix))
        return true;
    if (!list_where(cli, "/jobs", "prefix", prefix, 2, &reply, err))
        return false;
    if (id_at(reply, 1))
        return fail(err, ERROR_CONFLICT,
                    "Several jobs' ids start with %s, such as %s and %s. Give more of the id.",
                    prefix, id_at(reply, 0), id_at(reply, 1));
    *id = xstrdup(id_at(reply, 0));
    return true;
}

/* Leaves *id NULL if there is no such job. */
static bool look_up(struct cli *cli, const char *word, char **id, struct error *err) {
    struct uuid_text whole;
    if (uuid_text_parse(word, &whole)) {
        *id = xstrdup(whole.text);
        return true;
    }
    if (!*word)
        return fail_usage(err, "JOB is empty. Give an id, the start of one, or a name.");
    /* A name such as "a1" must not lose to a job whose id happens to start so. */
    bool id_first = strlen(word) >= SHORT_ID_SIZE;
    return (!id_first || find_by_prefix(cli, word, id, err)) &&
           (*id || find_by_name(cli, word, id, err)) &&
           (*id || id_first || find_by_prefix(cli, word, id, err));
}

static bool fail_no_trial(struct cli *cli, const char *sweep_id, const char *sweep_word,
                          struct error *err) {
    OWNED(drop_json) json_t *sweep = NULL;
    if (!remote_get(cli, &sweep, err, "/jobs/%s", sweep_id))
        return false;
    if (!job_is_sweep(sweep))
        return fail(err, ERROR_NOT_FOUND,
                    "Job %s is no sweep, so it has no trials. Leave out the / and the number.",
                    sweep_word);
    return fail(err, ERROR_NOT_FOUND,
                "Sweep %s has no such trial. `jobsubmit status %.8s` lists the %lld that it has.",
                sweep_word, sweep_id,
                (long long)(count_trials(sweep) + json_get_integer(sweep, "reused_trials")));
}

/* SWEEP/7. Leaves *id NULL if the word is not of that form, or there is no such sweep. */
static bool find_trial(struct cli *cli, const char *word, char **id, struct error *err) {
    const char *slash = strrchr(word, '/');
    int64_t index;
    if (!slash || slash == word || !text_to_integer(slash + 1, &index))
        return true;
    OWNED(drop_memory) char *sweep_word = xstrndup(word, (size_t)(slash - word));
    OWNED(drop_memory) char *sweep = NULL;
    OWNED(drop_json) json_t *reply = NULL;
    if (!look_up(cli, sweep_word, &sweep, err))
        return false;
    if (!sweep)
        return true;
    OWNED(drop_memory) char *path = xasprintf("/jobs?parent=%s", sweep);
    if (index >= 0 && index <= INT32_MAX &&
        !list_where(cli, path, "index", slash + 1, 1, &reply, err))
        return false;
    *id = xstrdup(id_at(reply, 0));
    return *id || fail_no_trial(cli, sweep, sweep_word, err);
}

static bool fail_no_job(struct cli *cli, const char *word, struct error *err) {
    OWNED(drop_json) json_t *recent = NULL;
    OWNED(strings_clear) struct strings names = {0};
    const json_t *job;
    remote_list(cli, "/jobs?mine=true", "jobs", RECENT_JOBS, &recent, err);
    EACH(job, recent, "jobs") {
        if (json_get_text(job, "name"))
            strings_add(&names, member(job, "name"));
    }
    const char *nearest = text_nearest(word, (const char *const *)names.items, names.count);
    OWNED(drop_memory) char *guess = nearest ? xasprintf(" Did you mean \"%s\"?", nearest) : NULL;
    return fail(err, ERROR_NOT_FOUND,
                "No job of yours is named \"%s\", and no job's id starts so.%s See `jobsubmit "
                "list`.",
                word, guess ? guess : "");
}

bool find_job(struct cli *cli, const char *word, char **id, struct error *err) {
    if (pipeline_id_is_valid(word))
        return fail_usage(
            err,
            "%s is a whole pipeline, which `status`, `wait`, `logs -f` and `cancel` take, one at a "
            "time. Name one of its steps; `jobsubmit status %s` lists them.",
            word, word);
    return look_up(cli, word, id, err) && (*id || find_trial(cli, word, id, err)) &&
           (*id || fail_no_job(cli, word, err));
}
