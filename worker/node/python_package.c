#include "worker/node/python_package.h"

#include <string.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "worker/embedded.h"

#define NAME_LENGTH 12

/* A job imports modules as it needs them, perhaps days after the worker was upgraded. So each
 * version has a folder of its own, which stays. */
static struct digest version(void) {
    OWNED(buffer_clear) struct buffer all = {0};
    buffer_add_text(&all, node_finder.text);
    for (const struct embedded *const *file = package_files; *file; file++)
        buffer_printf(&all, "%s\n%s", (*file)->name, (*file)->text);
    return digest_of(all.data, all.size);
}

static bool is_written(const char *path, const char *text) {
    OWNED(drop_memory) char *present = NULL;
    struct error ignored;
    return file_read_text(path, &present, &ignored) && text_equal(present, text);
}

/* One that is there is left alone, so a full disk does no harm after the first start. */
static bool write_module(const char *folder, const char *name, const char *text,
                         struct error *err) {
    OWNED(drop_memory) char *path = xasprintf("%s/%s.py", folder, name);
    OWNED(drop_memory) char *parent = path_parent(path);
    return is_written(path, text) || (folder_make(parent, 0755, err) &&
                                      file_replace(path, text, strlen(text), 0644, false, err));
}

static bool write_modules(const char *folder, struct error *err) {
    OWNED(drop_memory) char *source = path_join(folder, "source/jobsubmit");
    for (const struct embedded *const *file = package_files; *file; file++)
        if (!write_module(source, (*file)->name, (*file)->text, err))
            return false;
    return write_module(folder, "jobsubmit", node_finder.text, err);
}

bool python_package_install(const char *parent, char **folder, struct error *err) {
    OWNED(drop_memory) char *path = xasprintf("%s/%.*s", parent, NAME_LENGTH, version().hex);
    /* Jobs of every account read it. The worker has no other thread yet. */
    mode_t mask = umask(022);
    bool is_done = write_modules(path, err);
    umask(mask);
    if (is_done)
        *folder = TAKE(path);
    return is_done;
}
