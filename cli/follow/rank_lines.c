/* Cutting a log into labelled lines. */
#include "cli/follow/rank_lines.h"

#include <pthread.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/units.h"
#include "cli/terminal/status_line.h"

#define LONGEST_LINE MIB

struct rank_lines {
    int fd;
    char *label;
    struct buffer unfinished;
    bool after_return; /* A carriage return has ended the line already. */
};

struct rank_lines *rank_lines_start(int fd, const char *step, int64_t rank, int64_t ranks) {
    struct rank_lines *lines = xcalloc(1, sizeof *lines);
    int digits = snprintf(NULL, 0, "%lld", (long long)ranks - 1);
    lines->fd = fd;
    lines->label = !step   ? xasprintf("[%*lld] ", digits, (long long)rank)
                   : ranks ? xasprintf("[%s:%lld] ", step, (long long)rank)
                           : xasprintf("[%s] ", step);
    return lines;
}

static void end_line(struct rank_lines *lines, struct buffer *out) {
    buffer_add_text(out, lines->label);
    buffer_add(out, buffer_text(&lines->unfinished), lines->unfinished.size);
    buffer_add_byte(out, '\n');
    buffer_truncate(&lines->unfinished, 0);
}

bool rank_lines_add(struct rank_lines *lines, const char *data, size_t size) {
    OWNED(buffer_clear) struct buffer out = {0};
    for (const char *next = data; next < data + size; next++) {
        bool is_end = *next == '\n' || *next == '\r', empty = lines->unfinished.size == 0;
        if (!is_end)
            buffer_add_byte(&lines->unfinished, *next);
        /* Each redrawing of a progress bar is a line, since ranks cannot all redraw the last. */
        if (is_end ? !empty || (*next == '\n' && !lines->after_return)
                   : lines->unfinished.size >= LONGEST_LINE)
            end_line(lines, &out);
        lines->after_return = *next == '\r' && !empty;
    }
    /* A large write to a pipe may be interleaved with another thread's. */
    static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&writing);
    bool written = status_line_write_above(lines->fd, buffer_text(&out), out.size);
    pthread_mutex_unlock(&writing);
    return written;
}

bool rank_lines_finish(struct rank_lines *lines) {
    if (!lines)
        return true;
    bool written = lines->unfinished.size == 0 || rank_lines_add(lines, "\n", 1);
    buffer_clear(&lines->unfinished);
    free(lines->label);
    free(lines);
    return written;
}
