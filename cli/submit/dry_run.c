#include "cli/submit/dry_run.h"

#include "cli/show/describe.h"
#include "cli/submit/named_jobs.h"
#include "cli/terminal/details.h"
#include "job/fields.h"

static bool has_uploads(const struct job_request *request) {
    return request->working_dir || request->module_count;
}

json_t *dry_run_spec(const struct job_request *request) {
    json_t *spec = json_deep_copy(request->spec), *env = json_object_get(spec, "runtime_env");
    if (has_uploads(request) && json_get_text(env, "working_dir"))
        json_object_set_new(env, "working_dir", json_string("https://dry-run.invalid/"));
    if (has_uploads(request))
        json_object_del(env, "py_modules");
    return spec;
}

void dry_run_restore_packages(const struct job_request *request, json_t *job) {
    static const char *const keys[] = {"working_dir", "py_modules"};
    struct section given = {json_object_get(request->spec, "runtime_env"), ""};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(json_object_get(json_object_get(job, "spec"), "runtime_env"), keys[i],
                        field_get(given, keys[i]));
}

static void print_contents(const struct upload *upload) {
    const struct pack_list *list = &upload->tree.list;
    int64_t files = 0;
    print_text(stdout, BOLD, "Would send %s%s", upload->path, list->root ? ":" : " as it is.");
    putchar('\n');
    for (size_t i = 0; i < list->count; i++) {
        const struct pack_entry *entry = &list->entries[i];
        if (entry->type == PACK_FOLDER)
            continue;
        files++;
        print_text(stdout, PLAIN, "  %10s  %s%s%s",
                   entry->target ? "link" : format_size(entry->size).text, entry->path,
                   entry->target ? " -> " : "", entry->target ? entry->target : "");
        putchar('\n');
    }
    if (list->root)
        printf("  %10s  in %lld file%s\n", format_size(list->size).text, (long long)files,
               plural(files));
}

void dry_run_print_uploads(const struct uploads *uploads) {
    for (size_t i = 0; i < uploads->count; i++)
        print_contents(uploads->items[i]);
}

static json_t *contents_as_json(const struct upload *upload) {
    json_t *files = json_array();
    for (size_t i = 0; i < upload->tree.list.count; i++) {
        const struct pack_entry *entry = &upload->tree.list.entries[i];
        if (entry->type != PACK_FOLDER)
            json_array_append_new(files, json_pack("{s:o, s:I}", "path", json_text(entry->path),
                                                   "size", (json_int_t)entry->size));
    }
    return json_pack("{s:o, s:s, s:I, s:o}", "path", json_text(upload->path), "id", upload->id,
                     "size", (json_int_t)upload->size, "files", files);
}

void dry_run_print_json(json_t *reply, const struct uploads *uploads) {
    json_t *packages = json_array();
    for (size_t i = 0; i < uploads->count; i++)
        json_array_append_new(packages, contents_as_json(uploads->items[i]));
    json_object_set_new(reply, "packages", packages);
    print_json(reply);
}

/* The server's own message would name other steps by ids that no job will have. */
static char *describe_awaited(const json_t *step_spec) {
    OWNED(drop_json) json_t *awaited = named_jobs_awaited(step_spec);
    OWNED(strings_clear) struct strings names = {0};
    const char *field;
    json_t *name;
    json_object_foreach (awaited, field, name) {
        if (!strings_contain(&names, json_string_value(name)))
            strings_add(&names, json_string_value(name));
    }
    OWNED(drop_memory) char *list = strings_join(&names, ", ");
    return xasprintf("It comes after %s.", list);
}

void dry_run_print_job(const json_t *job, const json_t *step_spec) {
    const char *step = json_get_text(step_spec, "name");
    const json_t *spec = json_object_get(job, "spec");
    print_text(stdout, BOLD, "Would run%s%s:", step ? " step " : "", step ? step : "");
    putchar('\n');
    detail_owned("command", describe_entrypoint(spec));
    detail_owned("resources", describe_resources(json_object_get(spec, "resources")));
    if (count_ranks(job) > 1)
        detail_owned("nodes", member_list(spec, "nodes"));
    if (job_is_sweep(job))
        detail_owned("trials", xasprintf("%lld", (long long)count_trials(job)));
    detail_text("queue", member(spec, "queue"));
    detail_duration("time limit", spec, "time_limit");
    bool warned = json_array_size(json_object_get(job, "warnings")) > 0;
    bool follows = step && job_wait_reason(job) == WAIT_DEPENDENCY;
    OWNED(drop_memory)
    char *wait_message = follows ? describe_awaited(step_spec) : job_wait_message(job);
    if (wait_message)
        print_paragraph(stdout, 0, "It would wait: %s", wait_message);
    else if (!warned)
        puts("It would start at once.");
    print_warnings(stdout, job);
}
