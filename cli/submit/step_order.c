/* A topological sort, depth first. */
#include "cli/submit/step_order.h"

#include <string.h>

#include "base/text.h"
#include "cli/connection/find_job.h"
#include "cli/submit/named_jobs.h"

struct sort {
    const struct job_file *file;
    struct steps *steps; /* In the file's order. */
    struct step *sorted;
    size_t sorted_count;
    bool *is_sorted;     /* By place. */
    struct strings path; /* The steps that are being visited: each waits for the next. */
};

static void sort_clear(struct sort *sort) {
    free(sort->sorted);
    free(sort->is_sorted);
    strings_clear(&sort->path);
}

/* A name is never taken for an old job's: after a step is renamed, that would feed the pipeline
 * with the outputs of its last run. */
static bool check_outsider(const struct steps *steps, const char *field, const char *word,
                           struct error *err) {
    OWNED(drop_memory) char *job = xstrndup(word, strcspn(word, "/"));
    if (json_object_get(steps->places, job))
        return fail_field(
            err, field, "%s is one trial of a step, and `after` can name only the whole step, %s.",
            word, job);
    if (looks_like_an_id(job))
        return true;
    if (strchr(word, ':') && text_starts_with(field, "after"))
        return fail_field(
            err, field,
            "No step is named \"%.255s\". Only success, failure or any can follow the colon.",
            word);
    OWNED(strings_clear) struct strings names = {0};
    for (size_t i = 0; i < steps->count; i++)
        strings_add(&names, steps->items[i].name);
    const char *nearest = text_nearest(word, (const char *const *)names.items, names.count);
    OWNED(drop_memory) char *guess = nearest ? xasprintf(" Did you mean \"%s\"?", nearest) : NULL;
    return fail_field(err, field,
                      "No step is named \"%.255s\".%s For a job outside this file, give its id.",
                      word, guess ? guess : "");
}

static bool check_no_cycle(const struct strings *path, const char *field, const char *name,
                           struct error *err) {
    for (size_t i = 0; i < path->count; i++) {
        if (!text_equal(path->items[i], name))
            continue;
        if (i + 1 == path->count)
            return fail_field(err, field, "It waits for itself, so it could never start.");
        OWNED(drop_memory)
        char *cycle = strings_join(&(struct strings){path->items + i, path->count - i}, " -> ");
        return fail_field(
            err, field,
            "These steps wait for each other in a cycle, so none could start: %s -> %s.", cycle,
            name);
    }
    return true;
}

static bool visit(struct sort *sort, size_t place, struct error *err) {
    struct steps *steps = sort->steps;
    const struct step *step = &steps->items[place];
    if (sort->is_sorted[place])
        return true;
    strings_add(&sort->path, step->name);
    OWNED(drop_json) json_t *awaited = named_jobs_awaited(step->entry);
    const char *field;
    json_t *value;
    json_object_foreach (awaited, field, value) {
        const char *word = json_string_value(value);
        const json_t *other = json_object_get(steps->places, word);
        if (!(other ? check_no_cycle(&sort->path, field, word, err)
                    : check_outsider(steps, field, word, err)))
            return fail_in_step(sort->file, step, err);
        if (other && !visit(sort, (size_t)json_integer_value(other), err))
            return false;
        steps->are_linked |= other != NULL;
    }
    free(TAKE(sort->path.items[sort->path.count - 1]));
    sort->path.count--;
    sort->is_sorted[place] = true;
    sort->sorted[sort->sorted_count++] = *step;
    return true;
}

bool steps_sort(const struct job_file *file, struct steps *steps, struct error *err) {
    OWNED(sort_clear)
    struct sort sort = {file, steps, xcalloc(steps->count, sizeof *sort.sorted),
                        .is_sorted = xcalloc(steps->count, sizeof *sort.is_sorted)};
    for (size_t i = 0; i < steps->count; i++)
        if (!visit(&sort, i, err))
            return false;
    SWAP(steps->items, sort.sorted);
    return true;
}
