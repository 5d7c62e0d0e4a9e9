#include "worker/node/state_dir.h"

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
#include "data/data_cache.h"
#include "protocol/store_wait.h"
#include "worker/node/account.h"
#include "worker/node/checkpoint_root.h"
#include "worker/node/python_package.h"

/* A worker that was killed a moment ago may still hold the lock. */
#define LOCK_TIMEOUT SECOND

/* Makes the folder, lets every account traverse it, and gives its real path. */
static bool open_traversable(const char *path, char **real, struct error *err) {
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

static bool open_inside(const struct state_dir *dir, const char *name, char **real,
                        struct error *err) {
    OWNED(drop_memory) char *path = path_join(dir->path, name);
    return open_traversable(path, real, err);
}

/* Whoever can rename things here can make the worker act on other files. */
static bool check_owner(const struct state_dir *dir, struct error *err) {
    struct stat folder;
    if (stat(dir->path, &folder) != 0)
        return fail_errno(err, "Cannot use the folder %s", dir->path);
    if (geteuid() != 0)
        return true;
    if (folder.st_uid != 0 || (folder.st_mode & S_ISVTX))
        return fail(err, ERROR_FORBIDDEN,
                    "%s belongs to another account or is shared, and a worker that runs as root "
                    "needs a folder of its own; give another --dir.",
                    dir->path);
    if ((folder.st_mode & 022) && chmod(dir->path, folder.st_mode & 0755) != 0)
        return fail_errno(err, "Cannot keep other accounts from writing to %s", dir->path);
    return true;
}

/* POSIX locks are not inherited, so no child can hold this one after we exit. */
static bool take_lock(struct state_dir *dir, struct error *err) {
    OWNED(drop_memory) char *path = path_join(dir->path, "lock");
    dir->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (dir->lock < 0)
        return fail_errno(err, "Cannot write to %s", dir->path);
    int64_t deadline = clock_monotonic() + LOCK_TIMEOUT;
    while (lockf(dir->lock, F_TLOCK, 0) != 0) {
        if (errno != EACCES && errno != EAGAIN)
            return fail_errno(err, "Cannot lock %s", path);
        if (clock_monotonic() > deadline)
            return fail(err, ERROR_CONFLICT,
                        "Another worker is using %s; stop it, or give this one its own --dir.",
                        dir->path);
        clock_sleep(20);
    }
    struct stat file;
    if (fstat(dir->lock, &file) != 0)
        return fail_errno(err, "Cannot read %s", path);
    dir->place = xasprintf("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return true;
}

static bool load_identity(struct state_dir *dir, bool *is_new, struct error *err) {
    OWNED(drop_memory) char *path = path_join(dir->path, "identity");
    struct uuid_text id = uuid_text_random();
    *is_new = !file_exists(path);
    if (!*is_new) {
        OWNED(drop_memory) char *text = NULL;
        if (!file_read_text(path, &text, err))
            return false;
        if (!uuid_text_parse(text_trim(text), &id))
            return fail(err, ERROR_INVALID, "%s is damaged; delete it to join as a new node.",
                        path);
    }
    dir->identity = xstrdup(id.text);
    OWNED(drop_memory) char *line = xasprintf("%s\n", dir->identity);
    return !*is_new || file_replace(path, line, strlen(line), 0600, true, err);
}

/* Discards an earlier worker's spare folders, since their accounts are not known. */
static bool open_spares(struct state_dir *dir, struct error *err) {
    dir->spares = path_join(dir->path, "spares");
    return tree_remove(dir->spares, err) && folder_make(dir->spares, 0700, err);
}

static bool open_wake_pipe(struct state_dir *dir, struct error *err) {
    dir->wake_path = path_join(dir->path, "wake");
    /* Open it for writing too, so that it never reports end-of-file. */
    if ((mkfifo(dir->wake_path, 0600) != 0 && errno != EEXIST) ||
        (dir->wake = open(dir->wake_path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return fail_errno(err, "Cannot make the pipe %s", dir->wake_path);
    return true;
}

/* Puts the CLI alone in a folder for jobs' PATH: a symlink, or a copy if some account could not
 * follow one. Running jobs may be using it, so it is replaced atomically. */
static bool install_cli(const struct state_dir *dir, struct error *err) {
    OWNED(drop_memory) char *program = program_beside("jobsubmit");
    OWNED(drop_memory) char *target = path_join(dir->bin, "jobsubmit");
    OWNED(drop_memory) char *draft = path_join(dir->bin, ".jobsubmit");
    if (access(program, X_OK) != 0)
        return fail_errno(err, "Cannot find %s", program);
    if (geteuid() == 0 && !account_can_reach(&(struct account){.uid = (uid_t)-1}, program)) {
        OWNED(buffer_clear) struct buffer content = {0};
        return file_read(program, GIB, &content, err) &&
               file_replace(target, content.data, content.size, 0755, false, err);
    }
    unlink(draft);
    return (symlink(program, draft) == 0 && rename(draft, target) == 0) ||
           fail_errno(err, "Cannot make %s", target);
}

static void install_for_jobs(struct state_dir *dir) {
    struct error err;
    OWNED(drop_memory) char *versions = NULL;
    if (!install_cli(dir, &err))
        log_warning("%s Jobs may not find the jobsubmit command.", err.message);
    if (!open_inside(dir, "python", &versions, &err) ||
        !python_package_install(versions, &dir->python, &err))
        log_warning("%s Jobs may not find the Python package jobsubmit.", err.message);
}

bool state_dir_open(const char *path, const char *checkpoint_root, struct state_dir *out,
                    struct error *err) {
    OWNED(drop_memory) char *data = path_data_folder();
    OWNED(drop_memory) char *usual = path_join(data, "worker");
    bool is_new;
    if (!open_traversable(path ? path : usual, &out->path, err) || !check_owner(out, err) ||
        !take_lock(out, err) || !load_identity(out, &is_new, err) || !open_wake_pipe(out, err) ||
        !open_inside(out, "runs", &out->runs, err) || !open_spares(out, err) ||
        !open_inside(out, "cache", &out->cache, err) || !open_inside(out, "bin", &out->bin, err) ||
        !open_inside(out, "data", &out->data, err) || !data_cache_open(out->data, err) ||
        !open_inside(out, "live", &out->live, err))
        return false;
    out->home = path_join(out->path, "home");
    out->images = path_join(out->path, "images");
    out->keeper_log = path_join(out->path, "keeper.log");
    out->store_wait = path_join(out->path, STORE_WAIT_FILE);
    if (!folder_make(out->images, 0700, err) || !store_wait_prepare(out->store_wait, err))
        return false;
    install_for_jobs(out);
    if (!(checkpoint_root ? open_traversable(checkpoint_root, &out->checkpoints, err)
                          : open_inside(out, "checkpoints", &out->checkpoints, err)))
        return false;
    /* A copy of another worker's folder gets a new identity, and shares no root with that one. */
    bool is_own = path_lies_in(out->checkpoints, out->path);
    out->checkpoint_root = checkpoint_root_id(out->checkpoints, out->identity, is_new && is_own);
    return true;
}
