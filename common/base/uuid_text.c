#include "base/uuid_text.h"

#include <uuid.h>

#include "base/digest.h"

/* Not uuid_generate_random, which reseeds and opens a device at every call. */
struct uuid_text uuid_text_random(void) {
    uuid_t uuid;
    random_bytes(uuid, sizeof uuid);
    uuid[6] = (uuid[6] & 0x0f) | 0x40;
    uuid[8] = (uuid[8] & 0x3f) | 0x80;
    struct uuid_text out;
    uuid_unparse_lower(uuid, out.text);
    return out;
}

bool uuid_text_parse(const char *text, struct uuid_text *out) {
    uuid_t uuid;
    if (!text || uuid_parse(text, uuid) != 0)
        return false;
    uuid_unparse_lower(uuid, out->text);
    return true;
}
