/* A run's output: one sequence of frames, each tagged by its stream. */
#pragma once

#include "base/buffer.h"

enum log_stream { LOG_STDOUT, LOG_STDERR, LOG_SETUP, LOG_STREAM_COUNT };

/* A frame is one byte of stream, three of size (big-endian, at least 1), and that many bytes. */
#define LOG_FRAME_HEADER 4
#define LOG_FRAME_MAX (256 * 1024)

struct log_frame {
    enum log_stream stream;
    const char *data;
    size_t size;
};

/* How many bytes each stream had written before some point, dropped ones included. */
struct log_offsets {
    int64_t of[LOG_STREAM_COUNT];
};

/* The sum of the offsets, which names that point in the whole sequence. */
int64_t log_position(const struct log_offsets *offsets);
void log_frame_header(char header[LOG_FRAME_HEADER], enum log_stream stream, size_t size);
/* Takes one frame off the front; false if no whole, valid frame is there. */
bool log_frames_next(const char **data, size_t *size, struct log_frame *out);
