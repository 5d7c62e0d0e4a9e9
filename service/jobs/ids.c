#include "service/jobs/ids.h"

#include <inttypes.h>

struct ancestors ancestors_parse(const char *json) {
    struct ancestors ancestors = {0};
    for (char *end; json && *json != ']' && ancestors.count < MAX_ANCESTORS; json = end)
        ancestors.keys[ancestors.count++] = strtoll(json + 1, &end, 10);
    return ancestors;
}

void buffer_add_keys(struct buffer *out, const int64_t *keys, size_t count) {
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%" PRId64, i ? "," : "", keys[i]);
    buffer_add_byte(out, ']');
}
