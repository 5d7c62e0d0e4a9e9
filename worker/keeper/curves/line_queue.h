/* The lines of a job's output that wait for its patterns. Adding to it costs only a copy. Pure. */
#pragma once

#include "base/buffer.h"

enum { MAX_MATCHED_LINE = 4096 };

/* Start with {0}. */
struct line_queue {
    struct buffer open[2]; /* Of stdout and stderr: the line that has not ended yet. */
    struct buffer lines;
    size_t taken; /* So much of `lines`. */
};

struct queued_line {
    char text[MAX_MATCHED_LINE + 1]; /* Without escape sequences. */
    size_t size;
    bool is_cut;
    bool is_redrawn; /* It ended in a carriage return alone, as a progress bar does. */
};

/* False if older lines were dropped to make room. */
bool line_queue_add(struct line_queue *queue, bool is_stderr, const char *data, size_t size);
/* Ends the open lines. */
void line_queue_close(struct line_queue *queue);
bool line_queue_is_empty(const struct line_queue *queue);
bool line_queue_take(struct line_queue *queue, struct queued_line *out);
/* Drops all but about the last `size` bytes. False if there was nothing to drop. */
bool line_queue_skip_to_last(struct line_queue *queue, size_t size);
void line_queue_clear(struct line_queue *queue);
