/* The first line is the Content-Type. The parts must not depend on how the body is cut up. */
#include "api/http/multipart.h"
#include "fuzz.h"

static bool record(void *out, const char *name, bool first, const char *data, size_t size,
                   struct error *err) {
    (void)err;
    if (first)
        buffer_printf(out, "<%s>", name);
    buffer_add(out, data, size);
    return true;
}

static bool parse(const char *type, const char *body, size_t size, size_t step,
                  struct buffer *out) {
    struct error err;
    struct multipart *multipart = NULL;
    bool good = multipart_new(type, record, out, &multipart, &err);
    for (size_t at = 0; good && at < size; at += step)
        good = multipart_add(multipart, body + at, size - at < step ? size - at : step, &err);
    good = good && multipart_finish(multipart, &err);
    multipart_free(multipart);
    return good;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data, *body = memchr(text, '\n', size);
    if (!body)
        return 0;
    OWNED(drop_memory) char *type = xstrndup(text, (size_t)(body++ - text));
    size -= (size_t)(body - text);
    OWNED(buffer_clear) struct buffer whole = {0}, pieces = {0};
    bool good = parse(type, body, size, size, &whole);
    REQUIRE(good == parse(type, body, size, 1 + size % 7, &pieces));
    REQUIRE(!good || (whole.size == pieces.size &&
                      memcmp(buffer_text(&whole), buffer_text(&pieces), whole.size) == 0));
    return 0;
}
