#include "protocol/log_frames.h"

int64_t log_position(const struct log_offsets *offsets) {
    return offsets->of[LOG_STDOUT] + offsets->of[LOG_STDERR] + offsets->of[LOG_SETUP];
}

void log_frame_header(char header[LOG_FRAME_HEADER], enum log_stream stream, size_t size) {
    header[0] = (char)stream;
    header[1] = (char)(size >> 16);
    header[2] = (char)(size >> 8);
    header[3] = (char)size;
}

bool log_frames_next(const char **data, size_t *size, struct log_frame *out) {
    if (*size < LOG_FRAME_HEADER)
        return false;
    const unsigned char *header = (const unsigned char *)*data;
    size_t length = (size_t)header[1] << 16 | (size_t)header[2] << 8 | header[3];
    if (header[0] >= LOG_STREAM_COUNT || length == 0 || length > LOG_FRAME_MAX ||
        length > *size - LOG_FRAME_HEADER)
        return false;
    *out = (struct log_frame){header[0], *data + LOG_FRAME_HEADER, length};
    *data += LOG_FRAME_HEADER + length;
    *size -= LOG_FRAME_HEADER + length;
    return true;
}
