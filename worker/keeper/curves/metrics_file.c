#include "keeper/curves/metrics_file.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "keeper/curves/metrics_line.h"
#include "keeper/output/output_watch.h"
#include "keeper/safe_open.h"
#include "protocol/launch.h"

#define MAX_LINE (64 * KIB)
#define MAX_BACKLOG (8 * MIB)

/* From the run's folder. */
static char *path_of(const struct keeper *keeper) {
    OWNED(drop_memory) char *path = path_join(keeper->launch_plan->results, RUN_METRICS);
    return xstrdup(relative_path(keeper->folder, path));
}

bool metrics_file_exists(const struct keeper *keeper) {
    OWNED(drop_memory) char *path = path_of(keeper);
    struct stat file;
    return fstatat(keeper->log.folder, path, &file, AT_SYMLINK_NOFOLLOW) == 0;
}

static ssize_t read_tail(int fd, int64_t offset, char *tail, size_t capacity) {
    int64_t size = min_i64(offset, (int64_t)capacity);
    return pread(fd, tail, (size_t)size, offset - size);
}

/* By its bytes and not its inode, since a file that is written anew with more lines goes on. */
static void check_same_file(struct metrics_file *file, struct collector *collector, int fd) {
    char tail[sizeof file->tail];
    if (read_tail(fd, file->offset, tail, sizeof tail) == (ssize_t)file->tail_size &&
        memcmp(tail, file->tail, file->tail_size) == 0)
        return;
    collector_note(collector, NOTE_REPLACED,
                   "$JOBSUBMIT_METRICS_FILE was emptied or replaced, and is read from its start "
                   "again, so points may be missing or repeated. Only append to it.");
    *file = (struct metrics_file){0};
}

/* Once a job reports steps, only another step shows that it advances: a thread that reports memory
 * or temperatures goes on through a hang. */
static bool advance(struct metrics_file *file, double step) {
    if (isnan(step))
        return !file->has_step;
    bool is_new = !file->has_step || step != file->step;
    file->has_step = true;
    file->step = step;
    return is_new;
}

/* Returns whether the line may show progress. */
static bool take_line(struct metrics_file *file, struct collector *collector, char *line,
                      size_t size) {
    /* A writer that does not append leaves NULs in a file that was emptied. */
    for (char *nul = line; (nul = memchr(nul, '\0', (size_t)(line + size - nul)));)
        *nul = ' ';
    line[size] = '\0';
    double step;
    bool is_taken = !file->is_inside_line && metrics_line_take(collector, line, &step);
    file->is_inside_line = false;
    return is_taken && advance(file, step);
}

/* A job that reports new values is not hung, however little it prints. */
static void count_as_progress(struct keeper *keeper, const char *line) {
    OWNED(drop_memory) char *masked = mask_text(&keeper->secrets, line);
    output_watch_add_progress(keeper, masked);
}

/* Returns how many bytes it has dealt with. `block` has room for a NUL after them. */
static int64_t take_block(struct metrics_file *file, struct collector *collector, char *block,
                          int64_t size, bool is_last) {
    char *line = block, *end, *latest = NULL;
    for (; (end = memchr(line, '\n', (size_t)(block + size - line))); line = end + 1) {
        if (take_line(file, collector, line, (size_t)(end - line)))
            latest = line;
    }
    if (latest)
        count_as_progress(collector->keeper, latest);
    if (line == block && size == MAX_LINE) {
        if (!file->is_inside_line)
            collector_note(collector, NOTE_MALFORMED,
                           "A line of $JOBSUBMIT_METRICS_FILE is longer than %s, and is skipped, "
                           "as any other malformed ones will be.",
                           format_size(MAX_LINE).text);
        file->is_inside_line = true;
        return size;
    }
    if (is_last && line < block + size)
        take_line(file, collector, line, (size_t)(block + size - line));
    return is_last ? size : line - block;
}

/* Skips in proportion after each block, so that a flood is sampled all along. */
static void skip_flood(struct metrics_file *file, struct collector *collector, int64_t file_size) {
    int64_t skipped = (file_size - file->offset) / MAX_BACKLOG * MAX_LINE;
    if (skipped <= 0)
        return;
    collector_note(collector, NOTE_FILE_FLOOD,
                   "$JOBSUBMIT_METRICS_FILE grows faster than it is read, so lines are skipped "
                   "while more than %s are waiting. Report less often.",
                   format_size(MAX_BACKLOG).text);
    file->offset += skipped;
    file->is_inside_line = true;
}

static bool read_blocks(struct metrics_file *file, struct collector *collector, int fd,
                        int64_t deadline, bool is_final) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    OWNED(drop_memory) char *block = xrealloc(NULL, MAX_LINE + 1);
    while (file->offset < status.st_size) {
        int64_t size = max_i64(pread(fd, block, MAX_LINE, file->offset), 0);
        int64_t taken = take_block(file, collector, block, size, is_final && size < MAX_LINE);
        file->offset += taken;
        if (size < MAX_LINE)
            break;
        skip_flood(file, collector, status.st_size);
        if (clock_monotonic() >= deadline)
            return true;
    }
    return false;
}

bool metrics_file_read(struct metrics_file *file, struct collector *collector, int64_t deadline,
                       bool is_final) {
    const struct keeper *keeper = collector->keeper;
    if (!metrics_file_exists(keeper))
        return false;
    OWNED(drop_memory) char *path = path_of(keeper);
    OWNED(drop_fd) int fd = safe_open(keeper->log.folder, path, 0, keeper->uid);
    if (fd < 0) {
        collector_note(collector, NOTE_UNREADABLE,
                       "$JOBSUBMIT_METRICS_FILE is not a plain file of the job's account, and is "
                       "ignored.");
        return false;
    }
    check_same_file(file, collector, fd);
    bool has_more = read_blocks(file, collector, fd, deadline, is_final);
    file->tail_size =
        (size_t)max_i64(read_tail(fd, file->offset, file->tail, sizeof file->tail), 0);
    return has_more;
}
