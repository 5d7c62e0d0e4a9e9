#include "cli/submit/steps.h"

#include "base/text.h"
#include "base/uuid_text.h"
#include "cli/bindings.h"
#include "cli/submit/step_order.h"
#include "job/batch_names.h"
#include "job/change.h"

char *step_locate(const struct job_file *file, const struct step *step, const char *field) {
    OWNED(drop_memory) char *line = job_file_locate_in_entry(file, step->place, field);
    return xasprintf("%s, step %.255s: ", line, step->name);
}

bool fail_in_step(const struct job_file *file, const struct step *step, struct error *err) {
    OWNED(drop_memory) char *where = step_locate(file, step, err->field);
    return fail_prefix(err, "%s", where);
}

static bool fail_at(const struct job_file *file, const char *field, const char *message,
                    struct error *err) {
    OWNED(drop_memory) char *line = job_file_locate(file, field);
    return fail(err, ERROR_INVALID, "%s: %s", line, message);
}

static bool check_layout(const struct job_file *file, struct error *err) {
    const json_t *jobs = json_object_get(file->root, "jobs");
    const json_t *name = json_object_get(file->root, "name");
    if (json_array_size(jobs) == 0)
        return fail_at(
            file, "jobs",
            "jobs must be a list of job specs. Begin each with a dash, as in `- name: train`.",
            err);
    if (json_array_size(jobs) > MAX_BATCH)
        return fail(err, ERROR_INVALID,
                    "%s has %zu steps, and a pipeline may have %d. A sweep counts as one.",
                    file->name, json_array_size(jobs), MAX_BATCH);
    if (name && !json_is_string(name) && !json_is_null(name))
        return fail_at(file, "name", "name must be text.", err);
    /* A step's own would replace it, and that step might start too early. */
    if (json_object_get(file->root, "after"))
        return fail_at(file, "after",
                       "`after` cannot be a default. Give it to the steps that must wait.", err);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        OWNED(drop_memory) char *field = xasprintf("jobs[%zu]", i);
        if (!json_is_object(json_array_get(jobs, i)))
            return fail_at(file, field,
                           "A step must be a mapping of keys and values, such as `entrypoint: "
                           "python train.py`.",
                           err);
    }
    return true;
}

/* The merge drops a default that a step has no use for, such as `subdir` without a working dir. So
 * it must see what the flags will give to every step. */
static bool read_defaults(const struct cli *cli, const struct job_file *file, json_t *defaults,
                          struct error *err) {
    const struct environment_options *options = &cli->options.environment;
    json_t *env;
    json_object_del(defaults, "jobs");
    json_object_del(defaults, "name");
    if (!object_within(defaults, "runtime_env", &env, err))
        return fail_at(file, "runtime_env", err->message, err);
    if (options->working_dir)
        json_object_set_new(env, "working_dir", json_text(options->working_dir));
    if (options->project)
        json_object_set_new(env, "project", json_string("."));
    return true;
}

/* A rerun's change replaces this key whole, but a step adds to it. Null takes one away. */
static void merge_pairs(json_t *entry, const json_t *defaults, const char *key) {
    json_t *pairs = json_object_get(entry, key), *value;
    const char *name;
    json_object_foreach (json_object_get(defaults, key), name, value) {
        if (json_is_null(json_object_get(pairs, name)))
            json_object_del(pairs, name);
        else if (!json_object_get(pairs, name))
            json_object_set_new(pairs, name, json_deep_copy(value));
    }
}

static json_t *with_defaults(const json_t *defaults, const json_t *given) {
    json_t *entry = job_spec_changed(defaults, given);
    if (json_object_get(given, "mounts"))
        merge_pairs(entry, defaults, "mounts");
    if (json_object_get(given, "metadata"))
        merge_pairs(entry, defaults, "metadata");
    return entry;
}

static bool add_name(const struct job_file *file, const struct step *step, json_t *places,
                     struct error *err) {
    const json_t *other = json_object_get(places, step->name);
    if (uuid_text_parse(step->name, &(struct uuid_text){0}))
        return fail_field(err, "name", "A step's name cannot look like a job's id.");
    if (!other)
        return json_object_set_new(places, step->name, json_integer((json_int_t)step->place)) == 0;
    OWNED(drop_memory)
    char *line = job_file_locate_in_entry(file, (size_t)json_integer_value(other), "");
    return fail_field(err, "name", "Another step has this name (%s). Give each its own.", line);
}

bool steps_read(const struct cli *cli, const struct job_file *file, struct steps *out,
                struct error *err) {
    OWNED(drop_json) json_t *defaults = json_deep_copy(file->root);
    if (!check_layout(file, err) || !read_defaults(cli, file, defaults, err))
        return false;
    const json_t *jobs = json_object_get(file->root, "jobs");
    out->places = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *given = json_array_get(jobs, i);
        const char *name = json_get_text(given, "name");
        struct step *step = APPEND(out->items, out->count);
        *step = (struct step){i, with_defaults(defaults, given),
                              name ? xstrdup(name) : xasprintf("step-%zu", i + 1)};
        if (!add_name(file, step, out->places, err))
            return fail_in_step(file, step, err);
    }
    return steps_sort(file, out, err);
}

void steps_clear(struct steps *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        json_decref(steps->items[i].entry);
        free(steps->items[i].name);
    }
    free(steps->items);
    json_decref(steps->places);
}
