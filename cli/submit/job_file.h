/* The file of -f, and the lines of its fields. */
#pragma once

#include "base/json.h"

struct job_file {
    const char *name; /* For messages. */
    json_t *root, *lines;
};

/* With a NULL path, it stays empty. */
bool job_file_read(const char *path, struct job_file *out, struct error *err);
void job_file_clear(struct job_file *file);
bool job_file_is_pipeline(const struct job_file *file);
/* Moves the keys that are a schedule's, such as `cron`, to that object. */
void job_file_take_schedule(struct job_file *file, json_t *schedule);

/* "pipeline.yaml, line 7": of a field at the top level, or of the nearest that holds it. */
char *job_file_locate(const struct job_file *file, const char *field);
/* Likewise for a field of the entry at that place under `jobs`, which may have it from the
 * defaults. An empty field is the entry itself. */
char *job_file_locate_in_entry(const struct job_file *file, size_t place, const char *field);
