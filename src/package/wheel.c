/* A package is known by its hash, but installers take a wheel only under its proper name. */
#include "package/archive.h"

#include <string.h>

#include "base/string_list.h"
#include "base/text.h"
#include "package/reader.h"

#define MARKER ".dist-info/WHEEL"
enum { MAX_METADATA = 64 * 1024, TAG_PARTS = 3 };

static bool read_member(struct reader *reader, struct buffer *out) {
    struct error unused;
    const void *data;
    size_t size;
    int64_t offset;
    while (out->size < MAX_METADATA && reader_data(reader, &data, &size, &offset, &unused)) {
        if (!size)
            return true;
        buffer_add(out, data, size);
    }
    return false;
}

/* Tags py2-none-any and py3-none-any give "-py2.py3", "-none" and "-any" in turn. */
static bool add_tag_part(struct buffer *name, const struct strings *lines, size_t part) {
    OWNED(strings_clear) struct strings values = {0};
    for (size_t i = 0; i < lines->count; i++) {
        OWNED(strings_clear) struct strings parts = {0};
        if (text_starts_with(lines->items[i], "Tag:"))
            strings_split(&parts, text_trim(lines->items[i] + strlen("Tag:")), '-');
        if (parts.count == TAG_PARTS && !strings_contain(&values, parts.items[part]))
            strings_add(&values, parts.items[part]);
    }
    OWNED(drop_memory) char *joined = strings_join(&values, ".");
    buffer_printf(name, "-%s", joined);
    return values.count > 0;
}

static char *name_from(const char *marker_path, const char *metadata) {
    OWNED(buffer_clear) struct buffer name = {0};
    buffer_add(&name, marker_path, strlen(marker_path) - strlen(MARKER));
    char *version = strrchr(name.data, '-');
    if (!version)
        return NULL;
    for (char *dash; (dash = strchr(name.data, '-')) != version;)
        *dash = '_';
    OWNED(strings_clear) struct strings lines = {0};
    strings_split(&lines, metadata, '\n');
    for (size_t i = 0; i < lines.count; i++)
        if (text_starts_with(lines.items[i], "Build:"))
            buffer_printf(&name, "-%s", text_trim(lines.items[i] + strlen("Build:")));
    for (size_t part = 0; part < TAG_PARTS; part++)
        if (!add_tag_part(&name, &lines, part))
            return NULL;
    buffer_add_text(&name, ".whl");
    /* It becomes a file's name and an installer's argument. */
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-+!";
    bool safe = name.size < 256 && name.data[0] != '-' && strspn(name.data, allowed) == name.size;
    return safe ? buffer_take(&name) : NULL;
}

char *package_wheel_name(int fd) {
    OWNED(reader_close) struct reader reader = {0};
    struct error unused;
    if (!reader_open(&reader, fd, &unused) || !reader.is_zip)
        return NULL;
    OWNED(drop_memory) char *name = NULL;
    while (reader_next(&reader, &unused)) {
        const char *path = reader.member.path;
        if (reader.member.type == MEMBER_END)
            return TAKE(name);
        if (!text_ends_with(path, MARKER) || strchr(path, '/') != strrchr(path, '/'))
            continue;
        /* With several, it is a zip of installed packages. */
        OWNED(buffer_clear) struct buffer metadata = {0};
        if (name || !read_member(&reader, &metadata) ||
            !(name = name_from(path, buffer_text(&metadata))))
            break;
    }
    return NULL;
}
