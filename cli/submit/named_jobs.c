#include "cli/submit/named_jobs.h"

#include <string.h>

#include "base/text.h"
#include "cli/connection/find_job.h"
#include "cli/terminal/terminal.h"

/* JOB or JOB:ON as an object. A name may have a colon too, so only the three endings count. */
static json_t *read_dependency(const char *word) {
    const char *colon = strrchr(word, ':');
    if (colon && (text_equal(colon, ":success") || text_equal(colon, ":failure") ||
                  text_equal(colon, ":any")))
        return json_pack("{s:s%, s:s}", "job", word, (size_t)(colon - word), "on", colon + 1);
    return json_pack("{s:s}", "job", word);
}

static void add_dependency(json_t *words, const char *field, json_t *given) {
    OWNED(drop_json)
    json_t *dependency =
        json_is_string(given) ? read_dependency(json_string_value(given)) : json_incref(given);
    if (json_get_text(dependency, "job"))
        json_object_set(words, field, json_object_get(dependency, "job"));
}

json_t *named_jobs_awaited(const json_t *entry) {
    json_t *words = json_object(), *after = json_object_get(entry, "after"), *source;
    if (json_is_string(after))
        add_dependency(words, "after", after);
    for (size_t i = 0; i < json_array_size(after); i++) {
        OWNED(drop_memory) char *field = xasprintf("after[%zu]", i);
        add_dependency(words, field, json_array_get(after, i));
    }
    const char *path;
    json_object_foreach (json_object_get(entry, "mounts"), path, source) {
        if (!json_is_string(source) || !text_starts_with(json_string_value(source), "job:"))
            continue;
        const char *word = json_string_value(source) + strlen("job:");
        OWNED(drop_memory) char *field = xasprintf("mounts.%s", path);
        json_object_set_new(words, field, json_stringn(word, strcspn(word, "/")));
    }
    return words;
}

/* A schedule stores the id, so a name stays the job that has it now: perhaps an old tick's. */
static bool find_named_job(struct cli *cli, const struct job_request *request, const char *word,
                           char **id, struct error *err) {
    const json_t *own = request->own_names;
    if (json_object_get(own, word) || json_object_getn(own, word, strcspn(word, "/")))
        return fail_usage(err,
                          "%s is a job of this %s, and only another step's `after` and mounts in "
                          "the file can name "
                          "one, as a whole. For an old job, give its id.",
                          word, request->is_scheduled ? "schedule" : "pipeline");
    if (!find_job(cli, word, id, err))
        return false;
    if (request->is_scheduled && !text_starts_with(*id, word))
        say_warning("%s is job %.8s at every tick, even once a newer job has that name.", word,
                    *id);
    return true;
}

/* The API takes only whole ids, and the names of earlier jobs in a batch. */
static bool find_dependencies(struct cli *cli, const struct job_request *request,
                              struct error *err) {
    json_t *spec = request->spec;
    if (json_get_text(spec, "after"))
        json_object_set_new(spec, "after", json_pack("[O]", json_object_get(spec, "after")));
    json_t *after = json_object_get(spec, "after");
    for (size_t i = 0; i < json_array_size(after); i++) {
        if (json_is_string(json_array_get(after, i)))
            json_array_set_new(after, i,
                               read_dependency(json_string_value(json_array_get(after, i))));
        const char *word = json_get_text(json_array_get(after, i), "job");
        OWNED(drop_memory) char *id = NULL;
        if (word && !json_object_get(request->earlier_names, word) &&
            !find_named_job(cli, request, word, &id, err))
            return fail_prefix(err, "%s%s: ", cli->options.job.after.count ? "--after" : "after",
                               strchr(word, ':') ? " (JOB, JOB:success, JOB:failure or JOB:any)"
                                                 : "");
        if (id)
            json_object_set_new(json_array_get(after, i), "job", json_string(id));
    }
    return true;
}

/* Likewise in job:JOB/PART. */
static bool find_mounted_jobs(struct cli *cli, const struct job_request *request,
                              struct error *err) {
    const char *path;
    json_t *source;
    json_object_foreach (json_object_get(request->spec, "mounts"), path, source) {
        if (!json_is_string(source) || !text_starts_with(json_string_value(source), "job:"))
            continue;
        const char *text = json_string_value(source) + strlen("job:");
        OWNED(drop_memory) char *word = xstrndup(text, strcspn(text, "/")), *id = NULL;
        if (json_object_get(request->earlier_names, word))
            continue;
        if (!find_named_job(cli, request, word, &id, err))
            return fail_prefix(err, "The mount at %s: ", path);
        OWNED(drop_memory) char *whole = xasprintf("job:%s%s", id, text + strlen(word));
        json_string_set(source, whole);
    }
    return true;
}

static bool find_lender(struct cli *cli, const struct job_request *request, struct error *err) {
    json_t *spec = request->spec;
    const char *word = json_get_text(spec, "resume_from");
    OWNED(drop_memory) char *id = NULL;
    if (word && !find_named_job(cli, request, word, &id, err))
        return fail_prefix(err, "To resume from: ");
    if (id)
        json_object_set_new(spec, "resume_from", json_string(id));
    return true;
}

bool named_jobs_find(struct cli *cli, const struct job_request *request, struct error *err) {
    return find_dependencies(cli, request, err) && find_mounted_jobs(cli, request, err) &&
           find_lender(cli, request, err);
}
