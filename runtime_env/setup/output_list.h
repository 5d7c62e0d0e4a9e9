/* Which files are a job's outputs: all in its output folder, and what its globs match. */
#pragma once

#include "base/json.h"

struct output_file {
    char *name; /* What the server calls it. */
    char *path; /* With no link in it. */
    int64_t size;
};

struct output_list {
    struct output_file *files; /* The smallest first. */
    size_t count;
};

struct output_sources {
    const char *output_dir, *start_folder;
    struct strings globs;
    struct strings own_folders; /* A link is followed only if it leads into one of these. */
};

/* Notes in the setup log what it leaves out. It fails for a file that should be kept and cannot be,
 * and lists the others all the same. */
bool output_list_make(const struct output_sources *sources, struct output_list *out,
                      struct error *err);
void output_list_clear(struct output_list *list);
