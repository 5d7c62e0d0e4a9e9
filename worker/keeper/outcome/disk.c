#include "keeper/outcome/disk.h"

#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/units.h"

#define FULL_BELOW MIB
#define BLOCK_SIZE 512

int64_t disk_free_room(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return -1;
    return disk.f_files && !disk.f_favail ? 0 : (int64_t)(disk.f_bavail * disk.f_frsize);
}

static int64_t size_of_trees(char *const *paths) {
    int64_t size = 0;
    FTS *walk = fts_open(paths, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            size += entry->fts_statp->st_blocks * BLOCK_SIZE;
    if (walk)
        fts_close(walk);
    return size;
}

/* Its folders miss what it wrote elsewhere, and the kernel's count misses a tmpfs. */
static int64_t written_by_job(char *const *folders) {
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return max_i64(size_of_trees(folders), usage.ru_oublock * BLOCK_SIZE);
}

/* Takes ownership of the cause. */
static void blame_node(struct outcome *outcome, char *cause) {
    outcome_fail(outcome, FAILURE_NODE_LOST, xasprintf("%s %s", cause, outcome->message));
    free(cause);
    free(TAKE(outcome->hint));
    outcome->node_fault = true;
}

static void judge_full_disk(const struct keeper *keeper, char *const *folders, const char *full,
                            struct outcome *outcome) {
    const char *node = keeper->launch_plan->node;
    int64_t written = written_by_job(folders);
    if (written < max_i64(keeper->room_at_start / 2, FULL_BELOW)) {
        blame_node(outcome, xasprintf("The disk of %s on node %s was full.", full, node));
        return;
    }
    free(outcome->hint);
    outcome->hint =
        xasprintf("The disk of %s on node %s is full, and this job wrote %s. Write less, "
                  "or use a node with more room.",
                  full, node, format_size(written).text);
}

void disk_judge_failure(const struct keeper *keeper, struct outcome *outcome) {
    if (outcome->kind != FAILURE_EXIT && outcome->kind != FAILURE_SIGNAL &&
        outcome->kind != FAILURE_SETUP)
        return;
    const struct launch_plan *plan = keeper->launch_plan;
    char *folders[] = {(char *)plan->folder, (char *)plan->temporary, (char *)plan->checkpoint,
                       NULL};
    for (char **folder = folders; *folder; folder++) {
        OWNED(drop_memory) char *root = path_parent(*folder);
        int error = folder_disk_error(root);
        int64_t room = disk_free_room(root);
        if (error)
            blame_node(outcome, xasprintf("The disk of %s on node %s has failed: %s.", root,
                                          plan->node, strerror(error)));
        else if (room >= 0 && room < FULL_BELOW)
            judge_full_disk(keeper, folders, root, outcome);
        else
            continue;
        return;
    }
}
