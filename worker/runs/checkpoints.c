#include "worker/runs/checkpoints.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/uuid_text.h"
#include "protocol/launch.h"

#define CHECKPOINTS_PER_REQUEST 1000

/* Only those named as we name them: the root may hold other things too. */
static void list_checkpoints(const char *root, struct strings *out) {
    OWNED(drop_listing) DIR *listing = opendir(root);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (uuid_text_parse(entry->d_name, &(struct uuid_text){0}))
            strings_add(out, entry->d_name);
}

static json_t *build_request(struct worker *worker, const struct strings *names) {
    HOLD_LOCK(worker);
    json_t *request = worker->number ? connection_envelope(worker) : NULL;
    json_object_del(request, "clock");
    json_object_set_new(request, "checkpoints", json_from_strings(names));
    return request;
}

static void remove_checkpoint(const char *path, const char *why) {
    struct error err;
    if (tree_remove(path, &err))
        log_info("Removed the checkpoint folder %s: %s.", path, why);
    else
        log_warning("%s", err.message);
}

/* The mark's age is for how long the database has not known the folder. */
static bool is_overdue(const char *path, const char *mark) {
    struct stat file;
    struct error ignored;
    if (lstat(mark, &file) == 0)
        return clock_now() > file.st_mtime * SECOND + KEPT_DAYS * DAY;
    if (file_replace(mark, "", 0, 0600, false, &ignored))
        log_warning("The database knows no job of the checkpoint folder %s, as after a restore. It "
                    "is kept for %d days.",
                    path, KEPT_DAYS);
    return false;
}

static bool runs_unknown_job(struct worker *worker) {
    HOLD_LOCK(worker);
    return json_array_size(worker->problems[PROBLEM_UNKNOWN_JOB]) > 0;
}

static void review_some(struct connection *connection, const struct strings *names) {
    OWNED(drop_json) json_t *request = build_request(connection->worker, names);
    OWNED(drop_json) json_t *reply = NULL;
    struct error ignored;
    if (!request ||
        !connection_post(connection, "/worker/checkpoints", request, MINUTE, &reply, &ignored))
        return;
    OWNED(strings_clear) struct strings unused = {0}, unknown = {0};
    json_get_strings(reply, "unused", &unused);
    json_get_strings(reply, "unknown", &unknown);
    const char *root = connection->worker->node->state_dir.checkpoints;
    for (size_t i = 0; i < names->count; i++) {
        OWNED(drop_memory) char *path = path_join(root, names->items[i]);
        OWNED(drop_memory) char *mark = xasprintf("%s/.unknown-%s", root, names->items[i]);
        bool is_unknown = strings_contain(&unknown, names->items[i]);
        /* While a job that the database does not know runs here, it may be writing the folder, so
         * the days do not count. */
        if (is_unknown && runs_unknown_job(connection->worker))
            is_unknown = false;
        if (is_unknown && !is_overdue(path, mark))
            continue;
        if (is_unknown || strings_contain(&unused, names->items[i]))
            remove_checkpoint(path, is_unknown ? "the database has not known it for days"
                                               : "its jobs are gone");
        unlink(mark);
    }
}

size_t checkpoints_review(struct connection *connection) {
    OWNED(strings_clear) struct strings names = {0};
    list_checkpoints(connection->worker->node->state_dir.checkpoints, &names);
    for (size_t at = 0; at < names.count; at += CHECKPOINTS_PER_REQUEST) {
        size_t part = (size_t)min_i64((int64_t)(names.count - at), CHECKPOINTS_PER_REQUEST);
        review_some(connection, &(struct strings){names.items + at, part});
    }
    return names.count;
}
