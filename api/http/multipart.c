#include "api/http/multipart.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

#define MAX_BOUNDARY 200
#define MAX_PART_HEADERS 8192

enum place { IN_CONTENT, AFTER_BOUNDARY, AT_END };

struct multipart {
    multipart_sink *sink;
    void *context;
    char *delimiter; /* The line end before a boundary belongs to it. */
    enum place place;
    char *name; /* Of the current part; NULL in the preamble. */
    bool first;
    struct buffer pending;
};

bool multipart_is(const char *content_type) {
    static const char type[] = "multipart/form-data";
    return content_type && strncasecmp(content_type, type, strlen(type)) == 0;
}

/* The value of `; key=value` or `; key="value"` in a header's line, or NULL. */
static char *header_parameter(const char *line, const char *key) {
    for (const char *at = line + strcspn(line, ";\r"); *at == ';'; at += strcspn(at, ";\r")) {
        at += 1 + strspn(at + 1, " \t");
        bool wanted = strncasecmp(at, key, strlen(key)) == 0 && at[strlen(key)] == '=';
        at += strcspn(at, "=;\r");
        at += *at == '=';
        bool quoted = *at == '"';
        size_t size = strcspn(at + quoted, quoted ? "\"\r" : "; \t\r");
        if (wanted)
            return xstrndup(at + quoted, size);
        at += quoted + size;
    }
    return NULL;
}

bool multipart_new(const char *content_type, multipart_sink *sink, void *context,
                   struct multipart **out, struct error *err) {
    OWNED(drop_memory) char *boundary = header_parameter(content_type, "boundary");
    if (!boundary || !*boundary || strlen(boundary) > MAX_BOUNDARY)
        return fail(
            err, ERROR_INVALID,
            "The Content-Type has no usable boundary; let your HTTP client set that header.");
    *out = xcalloc(1, sizeof **out);
    **out = (struct multipart){sink, context, xasprintf("\r\n--%s", boundary), .place = IN_CONTENT};
    buffer_add_text(&(*out)->pending, "\r\n");
    return true;
}

/* Passes on all that cannot be the start of a delimiter. */
static bool read_content(struct multipart *m, bool *more, struct error *err) {
    size_t delimiter_size = strlen(m->delimiter);
    const char *found = memmem(m->pending.data, m->pending.size, m->delimiter, delimiter_size);
    *more = found != NULL;
    if (!found && m->pending.size <= delimiter_size)
        return true;
    size_t size = found ? (size_t)(found - m->pending.data) : m->pending.size - delimiter_size;
    if (m->name && !m->sink(m->context, m->name, m->first, m->pending.data, size, err))
        return false;
    m->first = false;
    buffer_consume(&m->pending, size + (found ? delimiter_size : 0));
    m->place = found ? AFTER_BOUNDARY : IN_CONTENT;
    return true;
}

static bool read_headers(struct multipart *m, bool *more, struct error *err) {
    *more = false;
    if (text_starts_with(m->pending.data, "--")) {
        m->place = AT_END;
        return true;
    }
    const char *end = memmem(m->pending.data, m->pending.size, "\r\n\r\n", 4);
    size_t size = end ? (size_t)(end - m->pending.data) : m->pending.size;
    if (size > MAX_PART_HEADERS)
        return fail(err, ERROR_INVALID, "A part's headers may have %d bytes at most.",
                    MAX_PART_HEADERS);
    if (!end)
        return true;

    OWNED(drop_memory) char *headers = xstrndup(m->pending.data, size);
    const char *line = strcasestr(headers, "\r\ncontent-disposition:");
    free(m->name);
    m->name = line ? header_parameter(line + 2, "name") : NULL;
    if (!m->name)
        return fail(err, ERROR_INVALID, "A part has no name in its Content-Disposition.");
    buffer_consume(&m->pending, size + 4);
    m->place = IN_CONTENT;
    m->first = *more = true;
    return true;
}

bool multipart_add(struct multipart *m, const char *data, size_t size, struct error *err) {
    if (m->place != AT_END)
        buffer_add(&m->pending, data, size);
    for (bool more = true; more && m->place != AT_END;)
        if (!(m->place == IN_CONTENT ? read_content : read_headers)(m, &more, err))
            return false;
    return true;
}

bool multipart_finish(const struct multipart *m, struct error *err) {
    return m->place == AT_END ||
           fail(err, ERROR_INVALID, "The multipart body is cut off before its last boundary.");
}

void multipart_free(struct multipart *m) {
    if (!m)
        return;
    free(m->delimiter);
    free(m->name);
    buffer_clear(&m->pending);
    free(m);
}
