/* The part of text.h that knows encodings. */
#include "base/text.h"

#include <string.h>

enum { REPLACEMENT = 0xfffd, BYTE_ORDER_MARK = 0xfeff };

/* The size of the UTF-8 character at `data`, or 0 if there is no valid one. */
static size_t read_utf8(const char *data, size_t size, uint32_t *point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = data[0];
    *point = first;
    if (first < 0x80)
        return 1;
    size_t length = first >= 0xf8   ? 0
                    : first >= 0xf0 ? 4
                    : first >= 0xe0 ? 3
                    : first >= 0xc0 ? 2
                                    : 0;
    if (!length || length > size)
        return 0;
    uint32_t value = first & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((data[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (data[i] & 0x3f);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *point = value;
    return length;
}

static void add_utf8(struct buffer *out, uint32_t point) {
    static const uint8_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    uint8_t bytes[4];
    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        bytes[i] = 0x80 | (point & 0x3f);
    bytes[0] = lead[length] | point;
    buffer_add(out, bytes, length);
}

bool text_is_utf8(const char *data, size_t size) {
    uint32_t point;
    for (size_t at = 0, length; at < size; at += length) {
        length = (uint8_t)data[at] < 0x80 ? 1 : read_utf8(data + at, size - at, &point);
        if (!length)
            return false;
    }
    return true;
}

char *text_clean_utf8(const char *data, size_t size) {
    struct buffer out = {0};
    size_t clean = 0;
    for (size_t at = 0; at < size;) {
        uint32_t point;
        size_t length = read_utf8(data + at, size - at, &point);
        if (length && point) {
            at += length;
            continue;
        }
        buffer_add(&out, data + clean, at - clean);
        add_utf8(&out, REPLACEMENT);
        clean = ++at;
    }
    if (clean < size)
        buffer_add(&out, data + clean, size - clean);
    return buffer_take(&out);
}

/* These make a terminal show the text around them in another order. */
static bool overrides_direction(uint32_t point) {
    return (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

char *text_printable(const char *text, bool multiline) {
    struct buffer out = {0};
    size_t at = 0, size = text ? strlen(text) : 0;
    while (at < size && text[at] >= ' ' && text[at] <= '~') /* Most text is all of this kind. */
        at++;
    buffer_add(&out, text, at);
    while (at < size) {
        uint32_t point;
        size_t length = read_utf8(text + at, size - at, &point);
        at += length ? length : 1;
        if (!length)
            add_utf8(&out, REPLACEMENT);
        else if (point == '\n')
            buffer_add_text(&out, multiline ? "\n" : "\\n");
        else if (point == '\t')
            buffer_add_text(&out, multiline ? "\t" : "\\t");
        else if (point == '\r')
            buffer_add_text(&out, "\\r");
        else if (point < ' ' || (point >= 0x7f && point <= 0x9f))
            buffer_printf(&out, "\\x%02x", point);
        else if (overrides_direction(point))
            buffer_printf(&out, "\\u%04x", point);
        else
            add_utf8(&out, point);
    }
    return buffer_take(&out);
}

enum encoding { EIGHT_BIT, UTF16_LITTLE, UTF16_BIG };

/* Without a mark, UTF-16 shows in the zero half of every ASCII character. */
static enum encoding guess_encoding(const char *data, size_t size) {
    if (size >= 2 && memcmp(data, "\xff\xfe", 2) == 0)
        return UTF16_LITTLE;
    if (size >= 2 && memcmp(data, "\xfe\xff", 2) == 0)
        return UTF16_BIG;
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += !data[i];
    if (size % 2 || (zeros[0] && zeros[1] && min_i64(zeros[0], zeros[1]) * 8 > (int64_t)size))
        return EIGHT_BIT;
    return zeros[1] * 4 > size ? UTF16_LITTLE : zeros[0] * 4 > size ? UTF16_BIG : EIGHT_BIT;
}

/* The readers below give the point 0 for what is not text. */
static size_t read_utf16(const uint8_t *data, size_t size, bool big, uint32_t *point) {
    *point = size < 2 ? 0 : data[big] | data[!big] << 8;
    if (*point < 0xd800 || *point > 0xdfff)
        return 2;
    uint32_t low = size < 4 ? 0 : data[2 + big] | data[2 + !big] << 8;
    bool paired = *point < 0xdc00 && low >= 0xdc00 && low <= 0xdfff;
    *point = paired ? 0x10000 + ((*point - 0xd800) << 10) + (low - 0xdc00) : 0;
    return 4;
}

/* Byte by byte, so that a UTF-8 file with one line from an older editor keeps both. */
static size_t read_utf8_or_1252(const char *data, size_t size, uint32_t *point) {
    static const uint16_t windows_1252[32] = {
        0x20ac, 0,      0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0,      0x017d, 0,      0,      0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0,      0x017e, 0x0178};
    size_t length = read_utf8(data, size, point);
    if (!length && *point < 0xa0)
        *point = windows_1252[*point - 0x80];
    return length ? length : 1;
}

static bool is_plain(const char *data, size_t size) {
    return !memchr(data, '\0', size) && !memchr(data, '\r', size) &&
           !memmem(data, size, "\xef\xbb\xbf", 3) && text_is_utf8(data, size);
}

bool text_decode(const char *data, size_t size, char **out, struct error *err) {
    if (!size || is_plain(data, size)) {
        *out = xstrndup(size ? data : "", size);
        return true;
    }
    enum encoding encoding = guess_encoding(data, size);
    OWNED(buffer_clear) struct buffer text = {0};
    size_t line = 1;
    uint32_t point = '\n';
    for (size_t at = 0; at < size;) {
        uint32_t previous = point;
        at += encoding == EIGHT_BIT ? read_utf8_or_1252(data + at, size - at, &point)
                                    : read_utf16((const uint8_t *)data + at, size - at,
                                                 encoding == UTF16_BIG, &point);
        if (!point)
            return fail(err, ERROR_INVALID,
                        "There is something other than text on line %zu; "
                        "save it as UTF-8.",
                        line);
        /* Files that were joined have a mark at the start of a later line too. */
        bool at_line_start = previous == '\n' || previous == '\r';
        if ((point == BYTE_ORDER_MARK && at_line_start) || (point == '\n' && previous == '\r'))
            continue;
        line += point == '\n' || point == '\r';
        add_utf8(&text, point == '\r' ? '\n' : point);
    }
    *out = buffer_take(&text);
    return true;
}
