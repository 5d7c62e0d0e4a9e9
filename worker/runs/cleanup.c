#include "worker/runs/cleanup.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/uuid_text.h"
#include "protocol/launch.h"
#include "protocol/record.h"
#include "worker/runs/spare_folders.h"
#include "worker/server/connection.h"

#define CHECKPOINTS_PER_REQUEST 1000
/* The more folders there are, the less often they are asked about. */
#define PAUSE_PER_CHECKPOINT 100

static void remove_tree(const char *path) {
    struct error err;
    if (path && !tree_remove(path, &err))
        log_warning("%s", err.message);
}

/* When a folder expires that holds files which the server lacks; 0 for any other. */
static int64_t kept_until(const char *folder) {
    OWNED(drop_memory) char *mark = path_join(folder, RUN_KEPT);
    struct stat file;
    return lstat(mark, &file) == 0 ? file.st_mtime * SECOND + KEPT_DAYS * DAY : 0;
}

static void remove_run_folder(const char *folder) {
    if (kept_until(folder) <= clock_now()) {
        remove_tree(folder);
        return;
    }
    const char *ours[] = {RUN_SCRATCH, RUN_SETUP, RUN_OVERLAY, RECORD_NAME};
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        OWNED(drop_memory) char *path = path_join(folder, ours[i]);
        remove_tree(path);
    }
}

static void remove_expired(const char *runs) {
    OWNED(drop_listing) DIR *listing = opendir(runs);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        OWNED(drop_memory) char *folder = path_join(runs, entry->d_name);
        OWNED(drop_memory) char *record = path_join(folder, RECORD_NAME);
        if (entry->d_name[0] != '.' && kept_until(folder) && !file_exists(record))
            remove_run_folder(folder);
    }
}

static struct run *next_finished(struct worker *worker) {
    HOLD_LOCK(worker);
    while (TAILQ_EMPTY(&worker->finished.runs))
        pthread_cond_wait(&worker->finished.filled, &worker->lock);
    struct run *run = TAILQ_FIRST(&worker->finished.runs);
    TAILQ_REMOVE(&worker->finished.runs, run, queued);
    return run;
}

void *cleanup_run(void *context) {
    struct worker *worker = context;
    while (!worker->stopping) {
        struct run *run = next_finished(worker);
        const char *cgroup = run->start.cgroup;
        if (cgroup)
            rmdir(cgroup);
        /* Remove the run's folder last: after a crash, its record tells the next worker of the
         * rest. */
        if (!spare_folders_keep(worker, run)) {
            remove_tree(run->start.temporary);
            remove_run_folder(run->folder);
        }
        run_free(run);
    }
    return NULL;
}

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

static void remove_unused(struct connection *connection, const struct strings *names) {
    OWNED(drop_json) json_t *request = build_request(connection->worker, names);
    OWNED(drop_json) json_t *reply = NULL;
    struct error ignored;
    if (!request ||
        !connection_post(connection, "/worker/checkpoints", request, MINUTE, &reply, &ignored))
        return;
    OWNED(strings_clear) struct strings unused = {0};
    json_get_strings(reply, "unused", &unused);
    for (size_t i = 0; i < unused.count; i++) {
        OWNED(drop_memory)
        char *path = path_join(connection->worker->node->state_dir.checkpoints, unused.items[i]);
        if (strings_contain(names, unused.items[i]))
            remove_tree(path);
    }
}

static int64_t pause_after(struct worker *worker, size_t count) {
    HOLD_LOCK(worker);
    int64_t least = worker->number ? max_i64(worker->settings.heartbeat, SECOND) : SECOND;
    return max_i64(least, min_i64((int64_t)count * PAUSE_PER_CHECKPOINT, HOUR));
}

void *cleanup_run_checkpoints(void *context) {
    struct worker *worker = context;
    OWNED(connection_close) struct connection connection;
    connection_open(&connection, worker);
    int64_t swept_at = clock_monotonic();
    for (size_t count = 0; worker_pause(worker, pause_after(worker, count));) {
        if (clock_monotonic() - swept_at >= HOUR) {
            remove_expired(worker->node->state_dir.runs);
            swept_at = clock_monotonic();
        }
        OWNED(strings_clear) struct strings names = {0};
        list_checkpoints(worker->node->state_dir.checkpoints, &names);
        count = names.count;
        for (size_t at = 0; at < count; at += CHECKPOINTS_PER_REQUEST) {
            size_t part = (size_t)min_i64((int64_t)(count - at), CHECKPOINTS_PER_REQUEST);
            remove_unused(&connection, &(struct strings){names.items + at, part});
        }
    }
    return NULL;
}
