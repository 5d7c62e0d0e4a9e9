#include "worker/home.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/uuid_text.h"
#include "worker/account.h"

/* A worker that was killed a moment ago may not have let go yet. */
#define LOCK_PATIENCE SECOND

/* Makes the folder, lets every account pass through it, and gives its real path. */
static bool open_passage(const char *path, char **real, struct error *err) {
    struct stat folder;
    if (!folder_make(path, 0711, err))
        return false;
    if (!(*real = realpath(path, NULL)) || stat(*real, &folder) != 0)
        return fail_errno(err, "Cannot use the folder %s", path);
    if (!text_is_utf8(*real, strlen(*real)))
        return fail(err, ERROR_INVALID, "The path of %s is not UTF-8; choose another.", path);
    if (geteuid() == 0 && (folder.st_mode & 011) != 011)
        chmod(*real, (folder.st_mode & 07777) | 011);
    return true;
}

static bool open_inside(const struct home *home, const char *name, char **real, struct error *err) {
    OWNED(drop_memory) char *path = path_join(home->path, name);
    return open_passage(path, real, err);
}

/* Whoever can rename things here can make the worker act on other files. */
static bool check_owner(const struct home *home, struct error *err) {
    struct stat folder;
    if (stat(home->path, &folder) != 0)
        return fail_errno(err, "Cannot use the folder %s", home->path);
    if (geteuid() != 0)
        return true;
    if (folder.st_uid != 0 || (folder.st_mode & S_ISVTX))
        return fail(err, ERROR_FORBIDDEN,
                    "%s belongs to another account or is shared, and a worker that runs as root "
                    "needs a folder of its own; give another --dir.",
                    home->path);
    if ((folder.st_mode & 022) && chmod(home->path, folder.st_mode & 0755) != 0)
        return fail_errno(err, "Cannot keep other accounts from writing to %s", home->path);
    return true;
}

/* A lock of this kind is not inherited, so no child can keep it past our end. */
static bool take_lock(struct home *home, struct error *err) {
    OWNED(drop_memory) char *path = path_join(home->path, "lock");
    home->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (home->lock < 0)
        return fail_errno(err, "Cannot write to %s", home->path);
    int64_t deadline = clock_monotonic() + LOCK_PATIENCE;
    while (lockf(home->lock, F_TLOCK, 0) != 0) {
        if (errno != EACCES && errno != EAGAIN)
            return fail_errno(err, "Cannot lock %s", path);
        if (clock_monotonic() > deadline)
            return fail(err, ERROR_CONFLICT,
                        "Another worker is using %s; stop it, or give this one its own --dir.",
                        home->path);
        clock_sleep(20);
    }
    return true;
}

static bool load_identity(struct home *home, struct error *err) {
    OWNED(drop_memory) char *path = path_join(home->path, "identity");
    struct uuid_text id = uuid_text_random();
    if (file_exists(path)) {
        OWNED(drop_memory) char *text = NULL;
        if (!file_read_text(path, &text, err))
            return false;
        if (!uuid_text_parse(text_trim(text), &id))
            return fail(err, ERROR_INVALID, "%s is damaged; delete it to join as a new node.",
                        path);
    }
    home->identity = xstrdup(id.text);
    OWNED(drop_memory) char *line = xasprintf("%s\n", home->identity);
    return file_exists(path) || file_replace(path, line, strlen(line), 0600, true, err);
}

/* Whose an earlier worker's were is not known. */
static bool open_spares(struct home *home, struct error *err) {
    home->spares = path_join(home->path, "spares");
    return tree_remove(home->spares, err) && folder_make(home->spares, 0700, err);
}

static bool open_wake_pipe(struct home *home, struct error *err) {
    home->wake_path = path_join(home->path, "wake");
    /* For writing too, so that it never reads as closed. */
    if ((mkfifo(home->wake_path, 0600) != 0 && errno != EEXIST) ||
        (home->wake = open(home->wake_path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return fail_errno(err, "Cannot make the pipe %s", home->wake_path);
    return true;
}

/* Puts the CLI alone in a folder for jobs' PATH: a link, or a copy if not everyone can follow one.
 * Running jobs may be using it, so it is replaced in one step. */
static bool offer_cli(const struct home *home, struct error *err) {
    OWNED(drop_memory) char *program = program_beside("jobsubmit");
    OWNED(drop_memory) char *offered = path_join(home->bin, "jobsubmit");
    OWNED(drop_memory) char *draft = path_join(home->bin, ".jobsubmit");
    if (access(program, X_OK) != 0)
        return fail_errno(err, "Cannot find %s", program);
    if (geteuid() == 0 && !account_can_reach(&(struct account){.uid = (uid_t)-1}, program)) {
        OWNED(buffer_clear) struct buffer content = {0};
        return file_read(program, GIB, &content, err) &&
               file_replace(offered, content.data, content.size, 0755, false, err);
    }
    unlink(draft);
    return (symlink(program, draft) == 0 && rename(draft, offered) == 0) ||
           fail_errno(err, "Cannot make %s", offered);
}

bool home_open(const char *path, const char *checkpoint_root, struct home *out, struct error *err) {
    OWNED(drop_memory) char *data = path_data_folder();
    OWNED(drop_memory) char *usual = path_join(data, "worker");
    if (!open_passage(path ? path : usual, &out->path, err) || !check_owner(out, err) ||
        !take_lock(out, err) || !load_identity(out, err) || !open_wake_pipe(out, err) ||
        !open_inside(out, "runs", &out->runs, err) || !open_spares(out, err) ||
        !open_inside(out, "cache", &out->cache, err) || !open_inside(out, "bin", &out->bin, err))
        return false;
    out->keeper_log = path_join(out->path, "keeper.log");
    if (!offer_cli(out, err))
        log_warning("%s Jobs may not find the jobsubmit command.", err->message);
    return checkpoint_root ? open_passage(checkpoint_root, &out->checkpoints, err)
                           : open_inside(out, "checkpoints", &out->checkpoints, err);
}
