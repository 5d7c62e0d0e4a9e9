#include "runtime_env/pip/staging.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "runtime_env/urls.h"

static char *set_aside_as(const char *path) {
    return xasprintf("%s.jobsubmit-original", path);
}

bool staging_apply(struct staging *staging, const struct requirements *scan, const json_t *locked,
                   const char *work_dir, struct error *err) {
    for (size_t i = 0; i < scan->file_count; i++) {
        const struct requirements_file *file = &scan->files[i];
        OWNED(drop_memory) char *text = git_urls_pinned(file->text, locked, scan->variables);
        if (file->as_saved && text_equal(text, file->text))
            continue;
        /* The node's own files, reached by an absolute path or a link, are not ours to touch. */
        OWNED(drop_memory) char *parent = path_parent(file->path);
        OWNED(drop_memory) char *folder = realpath(parent, NULL);
        if (!folder || !path_lies_in(folder, work_dir))
            continue;
        OWNED(drop_memory) char *aside = set_aside_as(file->path);
        if (rename(file->path, aside) != 0 && errno != ENOENT)
            return fail_errno(err, "Cannot move %s", file->path);
        strings_add(&staging->paths, file->path);
        if (!file_replace(file->path, text, strlen(text), 0600, false, err))
            return false;
    }
    return true;
}

void staging_undo(struct staging *staging) {
    for (size_t i = 0; i < staging->paths.count; i++) {
        OWNED(drop_memory) char *aside = set_aside_as(staging->paths.items[i]);
        if (rename(aside, staging->paths.items[i]) != 0)
            unlink(staging->paths.items[i]);
    }
    strings_clear(&staging->paths);
}
