/* Cutting a log into labelled lines. */
#include "cli/follow/rank_lines.h"

#include <pthread.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/units.h"
#include "cli/terminal/status_line.h"

#define LONGEST_LINE MIB
#define STEP_REDRAW_INTERVAL (10 * SECOND)

struct rank_lines {
    int fd;
    char *label;
    struct buffer unfinished;
    bool after_return; /* So `unfinished` is a whole drawing, which any text will replace. */
    bool is_shown;     /* That drawing has been written. */
    int64_t redraw_interval, next_redraw_at;
};

struct rank_lines *rank_lines_start(int fd, const char *step, int64_t rank, int64_t ranks) {
    struct rank_lines *lines = xcalloc(1, sizeof *lines);
    int digits = snprintf(NULL, 0, "%lld", (long long)ranks - 1);
    lines->fd = fd;
    lines->redraw_interval = step ? STEP_REDRAW_INTERVAL : 0;
    lines->label = !step   ? xasprintf("[%*lld] ", digits, (long long)rank)
                   : ranks ? xasprintf("[%s:%lld] ", step, (long long)rank)
                           : xasprintf("[%s] ", step);
    return lines;
}

static void show_line(struct rank_lines *lines, struct buffer *out) {
    if (lines->is_shown)
        return;
    buffer_add_text(out, lines->label);
    buffer_add(out, buffer_text(&lines->unfinished), lines->unfinished.size);
    buffer_add_byte(out, '\n');
    lines->is_shown = true;
}

static void start_line(struct rank_lines *lines) {
    buffer_truncate(&lines->unfinished, 0);
    lines->after_return = lines->is_shown = false;
}

/* A drawing of a progress bar becomes a line, since logs cannot all redraw the screen's last. */
static void end_drawing(struct rank_lines *lines, struct buffer *out) {
    lines->after_return = true;
    if (lines->unfinished.size == 0 || clock_monotonic() < lines->next_redraw_at)
        return;
    lines->next_redraw_at = clock_monotonic() + lines->redraw_interval;
    show_line(lines, out);
}

static void add_byte(struct rank_lines *lines, char byte, struct buffer *out) {
    if (byte == '\r') {
        end_drawing(lines, out);
        return;
    }
    if (byte != '\n') {
        if (lines->after_return)
            start_line(lines);
        buffer_add_byte(&lines->unfinished, byte);
    }
    if (byte == '\n' || lines->unfinished.size >= LONGEST_LINE) {
        show_line(lines, out);
        start_line(lines);
    }
}

bool rank_lines_add(struct rank_lines *lines, const char *data, size_t size) {
    OWNED(buffer_clear) struct buffer out = {0};
    for (size_t i = 0; i < size; i++)
        add_byte(lines, data[i], &out);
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
