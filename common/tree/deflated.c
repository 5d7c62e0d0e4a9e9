#include "tree/deflated.h"

#include <zlib.h>

#include "base/units.h"

bool deflated_read(const char *data, size_t size, int64_t limit, struct buffer *out,
                   size_t *stream_size, struct error *err) {
    uLongf written = (uLongf)limit;
    uLong read = size;
    buffer_truncate(out, 0);
    int code =
        uncompress2((Bytef *)buffer_room(out, (size_t)limit), &written, (const Bytef *)data, &read);
    if (code == Z_BUF_ERROR)
        return fail(err, ERROR_TOO_LARGE, "It holds more than %s.", format_size(limit).text);
    if (code != Z_OK)
        return fail(err, ERROR_INVALID, "It is no whole zlib stream.");
    buffer_fill(out, written);
    *stream_size = read;
    return true;
}
