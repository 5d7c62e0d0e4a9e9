/* Segments may also arrive as zlib streams, from clients whose language has no zstd. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define DEFLATED_TYPE "application/zlib"

/* As frame_read, for the first of several zlib streams that lie end to end. */
bool deflated_read(const char *data, size_t size, int64_t limit, struct buffer *out,
                   size_t *stream_size, struct error *err);
