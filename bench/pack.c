/* Packing 10,000 small files, beside `tar | zstd` on the same tree in the same run. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "package/pack.h"

enum { FOLDERS = 200, FILES_PER_FOLDER = 50, REPEATS = 7 };

static bool make_tree(struct error *err) {
    unsigned seed = 1;
    for (int i = 0; i < FOLDERS * FILES_PER_FOLDER; i++) {
        OWNED(drop_memory) char *folder = xasprintf("tree/package%d", i / FILES_PER_FOLDER);
        OWNED(drop_memory) char *path = xasprintf("%s/module%d.py", folder, i);
        OWNED(buffer_clear) struct buffer text = {0};
        for (int line = 10 + rand_r(&seed) % 100; line > 0; line--)
            buffer_printf(&text, "value_%d = compute(%d)\n", line, rand_r(&seed) % 10000);
        if (!folder_make(folder, 0755, err) ||
            !file_replace(path, text.data, text.size, 0644, false, err))
            return false;
    }
    return true;
}

static bool pack_with_us(struct error *err) {
    OWNED(pack_list_clear) struct pack_list list = {0};
    OWNED(drop_fd) int fd = open("ours", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    struct digest digest;
    return pack_list("tree", &(struct pack_options){0}, &list, err) &&
           pack_write(&list, fd, &digest, NULL, NULL, err);
}

static bool pack_with_tar(struct error *err) {
    struct command command = {.argv = (char *[]){"sh", "-c", "tar c tree | zstd > theirs", NULL}};
    int status;
    return process_run(&command, &status, err) &&
           (status == 0 || fail(err, ERROR_INTERNAL, "This needs tar and zstd."));
}

static bool compare(struct error *err) {
    bool (*const packers[])(struct error *) = {pack_with_us, pack_with_tar};
    int64_t best[] = {INT64_MAX, INT64_MAX};
    for (int i = 0; i < 2 * REPEATS; i++) {
        int64_t begin = clock_monotonic();
        if (!packers[i % 2](err))
            return false;
        best[i % 2] = min_i64(best[i % 2], clock_monotonic() - begin);
    }
    printf("jobsubmit %d ms, tar | zstd %d ms, ratio %.2f (the best of %d each)\n", (int)best[0],
           (int)best[1], (double)best[0] / (double)best[1], REPEATS);
    return true;
}

int main(void) {
    char folder[] = "/tmp/jobsubmit-bench-XXXXXX";
    struct error err, unused;
    if (!mkdtemp(folder) || chdir(folder) < 0) {
        perror(folder);
        return 1;
    }
    bool ok = make_tree(&err) && compare(&err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    tree_remove(folder, &unused);
    return !ok;
}
