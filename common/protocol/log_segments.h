/* A run's output on the node: files named log.1, log.2, ... in its folder. Each begins with the
 * offsets at which it starts, followed by frames, so any of them can be deleted and the rest still
 * read. A keeper writes them while the worker reads. */
#pragma once

#include "protocol/log_frames.h"

/* Start with {.folder, .limit, .fd = -1}. */
struct log_writer {
    int folder;
    int64_t limit; /* On the output that is kept; 0: none. */
    bool truncated;
    bool lacked_room; /* The disk is why, at least in part. */

    struct log_offsets offsets;
    int fd;
    int64_t segment, segment_size;
    struct tail_segment *tail; /* Those past the head, which are deleted oldest first. */
    size_t tail_count;
    int64_t head_size;
};

/* Never waits for room: what the disk does not take is dropped, and counted in the offsets. */
void log_writer_add(struct log_writer *writer, enum log_stream stream, const char *data,
                    size_t size);
void log_writer_close(struct log_writer *writer);

/* A reader's place. {0} is the start. */
struct log_cursor {
    int64_t segment, byte;
    struct log_offsets offsets;
};

struct log_chunk {
    struct log_offsets start;
    size_t size;
    bool after_gap; /* It starts later than the cursor stood. */
    bool more;      /* More was there already. */
};

/* Adds the whole frames that follow the cursor, up to `limit` bytes and never across a gap, and
 * moves the cursor past them. A limit below the size of the next frame gives none. */
struct log_chunk log_read(int folder, struct log_cursor *cursor, size_t limit, struct buffer *out);
/* The place of the frame that starts at `position`, or else of the last frame end before it. */
struct log_cursor log_seek(int folder, int64_t position);
/* Deletes what lies well behind the cursor; enough stays for log_last_output. */
void log_discard_before(int folder, const struct log_cursor *cursor);
/* Adds the last `limit` bytes of the setup stream, or of the two others. */
void log_last_output(int folder, bool setup, size_t limit, struct buffer *out);
