#include "tree/deflated.h"

#include <zlib.h>

#include "base/units.h"

bool deflated_read(const char *data, size_t size, int64_t limit, struct buffer *out,
                   size_t *stream_size, struct error *err) {
    /* With no room to spare, zlib takes a stream that is cut short for one that is too large. */
    uLongf written = (uLongf)limit + 1;
    uLong read = size;
    buffer_truncate(out, 0);
    Bytef *room = (Bytef *)buffer_room(out, written);
    int code = uncompress2(room, &written, (const Bytef *)data, &read);
    if (written > (uLongf)limit)
        return fail(err, ERROR_TOO_LARGE, "It holds more than %s.", format_size(limit).text);
    if (code != Z_OK)
        return fail(err, ERROR_INVALID, "It is no whole zlib stream.");
    buffer_fill(out, written);
    *stream_size = read;
    return true;
}
