#include "worker/node/neighbours.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/proc.h"
#include "base/text.h"
#include "protocol/record.h"

/* The --dir of a keeper that watches a run, or NULL for any other process. The fork server, which
 * may outlast its last run by a moment, is the one that leads its session. */
static char *dir_of_keeper(const struct proc_stat *process) {
    char words[2 * 4096] = "";
    if (!text_starts_with("jobsubmit-keeper", process->name) || process->state == 'Z' ||
        process->pid == process->group ||
        !proc_read(process->pid, "cmdline", words, sizeof words - 1))
        return NULL;
    const char *wake_path = words + strlen(words) + 1;
    return text_equal(path_name(words), "jobsubmit-keeper") && *wake_path == '/'
               ? path_parent(wake_path)
               : NULL;
}

static void list_own_keepers(const struct state_dir *dir, struct integers *out) {
    OWNED(strings_clear) struct strings records = {0};
    paths_matching(dir->runs, "*/" RECORD_NAME, &records);
    for (size_t i = 0; i < records.count; i++) {
        OWNED(drop_fd) int record = open(records.items[i], O_RDONLY | O_CLOEXEC);
        OWNED(record_entries_clear)
        struct record_entries entries = record_read(record, &(int64_t){0});
        const struct run_start *start = entries.count ? entries.items[0].start : NULL;
        for (size_t j = 0; start && j < entries.count; j++)
            if (entries.items[j].keeper && text_equal(start->boot_id, proc_boot_id().text))
                *APPEND(out->items, out->count) = entries.items[j].keeper;
    }
}

static void integers_clear(struct integers *list) {
    free(list->items);
}

static bool is_among(const struct integers *pids, pid_t pid) {
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

static void add_identity(const char *folder, struct strings *identities) {
    OWNED(drop_memory) char *path = path_join(folder, "identity");
    OWNED(buffer_clear) struct buffer text = {0};
    struct error ignored;
    /* Any account can start a process that looks like a keeper, and make that file a pipe. */
    OWNED(drop_fd) int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (file >= 0 && fd_read(file, 64, &text, &ignored) && text.size &&
        !strings_contain(identities, text_trim(text.data)))
        strings_add(identities, text.data);
}

bool neighbours_find(const struct state_dir *dir, struct strings *identities, struct error *err) {
    OWNED(integers_clear) struct integers own = {0};
    list_own_keepers(dir, &own);
    OWNED(drop_memory) struct proc_stat *all = NULL;
    size_t count = proc_descendants(0, NULL, 0, &all);
    for (size_t i = 0; i < count; i++) {
        OWNED(drop_memory) char *other = dir_of_keeper(&all[i]);
        if (!other || text_equal(other, dir->path))
            continue;
        if (is_among(&own, all[i].pid))
            return fail(err, ERROR_CONFLICT,
                        "%s was moved or copied from %s, whose jobs still run; start the worker "
                        "with the folder there, or wait until they have ended.",
                        dir->path, other);
        add_identity(other, identities);
    }
    return true;
}
