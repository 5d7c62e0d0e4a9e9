#include "cli/up/postgres_programs.h"

#include <glob.h>
#include <string.h>

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"

/* The major version, or 0 if the program is not there. */
static int version_in(const char *bin, const char *program) {
    OWNED(drop_memory) char *path = path_join(bin, program);
    OWNED(buffer_clear) struct buffer output = {0};
    struct command command = {
        .argv = (char *[]){path, "--version", NULL}, .folder = "/", .timeout = 30 * SECOND};
    struct error err;
    int status;
    if (!process_capture(&command, false, &output, &status, &err))
        return 0;
    const char *number = strpbrk(buffer_text(&output), "0123456789");
    return number ? (int)strtol(number, NULL, 10) : 0;
}

static void list_candidates(const char *program, struct strings *folders) {
    OWNED(drop_memory) char *on_path = program_find(program, NULL);
    OWNED(drop_memory) char *real = on_path ? realpath(on_path, NULL) : NULL;
    if (real)
        strings_add_owned(folders, path_parent(real));
    glob_t found = {0};
    glob("{/usr/lib/postgresql/*,/usr/pgsql-*,/usr/local/pgsql}/bin", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        strings_add(folders, found.gl_pathv[i]);
    globfree(&found);
}

char *postgres_find(const char *program, const char *given, int least, int most) {
    OWNED(strings_clear) struct strings folders = {0};
    if (given)
        strings_add_owned(&folders, path_absolute(given));
    else
        list_candidates(program, &folders);
    const char *best = NULL;
    int newest = least;
    for (size_t i = 0; i < folders.count; i++) {
        int version = version_in(folders.items[i], program);
        if (version && version == least)
            return xstrdup(folders.items[i]);
        if (version > newest && (!most || version <= most)) {
            newest = version;
            best = folders.items[i];
        }
    }
    return xstrdup(best);
}
