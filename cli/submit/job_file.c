#include "cli/submit/job_file.h"

#include <string.h>

#include "base/text.h"
#include "cli/bindings.h"

bool job_file_read(const char *path, struct job_file *out, struct error *err) {
    out->name = text_equal(path, "-") ? "Standard input" : path;
    out->lines = json_object();
    return !path || read_mapping_noting_lines(path, out->lines, &out->root, err);
}

void job_file_clear(struct job_file *file) {
    json_decref(file->root);
    json_decref(file->lines);
}

bool job_file_is_pipeline(const struct job_file *file) {
    return json_object_get(file->root, "jobs") != NULL;
}

void job_file_take_schedule(struct job_file *file, json_t *schedule) {
    for (const struct binding *key = schedule_bindings; key->flag; key++) {
        json_object_set(schedule, key->path, json_object_get(file->root, key->path));
        json_object_del(file->root, key->path);
    }
}

/* Cuts off its last key or index. */
static void go_outward(char *field) {
    size_t size = strlen(field);
    while (size > 0 && !strchr(".[", field[--size]))
        continue;
    field[size] = '\0';
}

static char *describe_line(const struct job_file *file, int64_t line) {
    return line ? xasprintf("%s, line %lld", file->name, (long long)line) : xstrdup(file->name);
}

char *job_file_locate(const struct job_file *file, const char *field) {
    OWNED(drop_memory) char *path = xstrdup(field);
    while (*path && !json_object_get(file->lines, path))
        go_outward(path);
    return describe_line(file, json_get_integer(file->lines, path));
}

char *job_file_locate_in_entry(const struct job_file *file, size_t place, const char *field) {
    OWNED(drop_memory) char *entry = xasprintf("jobs[%zu]", place), *path = xstrdup(field);
    for (; *path; go_outward(path)) {
        OWNED(drop_memory) char *own = xasprintf("%s.%s", entry, path);
        if (json_object_get(file->lines, own))
            return job_file_locate(file, own);
        if (json_object_get(file->lines, path))
            return job_file_locate(file, path);
    }
    return job_file_locate(file, entry);
}
