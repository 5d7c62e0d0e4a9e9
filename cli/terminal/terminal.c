/* Printing for people. */
#include "cli/terminal/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"
#include "cli/terminal/status_line.h"

#define LONGEST_LINE 110
#define JSON_STEP 2

int terminal_width(FILE *out) {
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

int terminal_height(FILE *out) {
    struct winsize size;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : 24;
}

bool terminal_takes_utf8(void) {
    locale_t users = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!users)
        return false;
    bool is_utf8 = text_equal(nl_langinfo_l(CODESET, users), "UTF-8");
    freelocale(users);
    return is_utf8;
}

bool terminal_takes_escapes(FILE *out) {
    return isatty(fileno(out)) && !text_equal(getenv("TERM"), "dumb");
}

static void add_coloured(struct buffer *line, FILE *out, enum colour colour, const char *text) {
    static const int codes[] = {
        [BOLD] = 1, [DIM] = 2, [RED] = 31, [GREEN] = 32, [YELLOW] = 33, [CYAN] = 36};
    const char *no_colour = getenv("NO_COLOR");
    if (colour != PLAIN && *text && !(no_colour && *no_colour) && terminal_takes_escapes(out))
        buffer_printf(line, "\033[%dm%s\033[0m", codes[colour], text);
    else
        buffer_add_text(line, text);
}

/* Moves past one character, and gives its columns. */
static int step(const char **text) {
    mbstate_t state = {0};
    wchar_t character;
    size_t size = mbrtowc(&character, *text, MB_CUR_MAX, &state);
    bool valid = size > 0 && size <= MB_CUR_MAX;
    *text += valid ? size : 1;
    return valid && wcwidth(character) >= 0 ? wcwidth(character) : 1;
}

int text_width(const char *text) {
    int width = 0;
    while (*text)
        width += step(&text);
    return width;
}

char *text_shorten(const char *text, int width) {
    OWNED(drop_memory) char *printable = text_printable(text, false);
    if (text_width(printable) <= width)
        return TAKE(printable);
    const char *end = printable, *next = printable;
    for (int used = 0; *next && (used += step(&next)) <= width - 3;)
        end = next;
    return xasprintf("%.*s%.*s", (int)(end - printable), printable, (int)max_i64(width, 0), "...");
}

static char *format_printable(bool multiline, const char *format, va_list arguments) {
    OWNED(drop_memory) char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    return text_printable(text, multiline);
}

/* In one write, so that a job's output does not land in the middle, and after what is pending. */
static void emit(FILE *out, const struct buffer *text) {
    if (out != stderr) {
        fputs(buffer_text(text), out);
        return;
    }
    fflush(stdout);
    status_line_write_above(STDERR_FILENO, buffer_text(text), text->size);
}

void print_text(FILE *out, enum colour colour, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    OWNED(drop_memory) char *text = format_printable(false, format, arguments);
    va_end(arguments);
    OWNED(buffer_clear) struct buffer line = {0};
    add_coloured(&line, out, colour, text);
    emit(out, &line);
}

/* A command in backquotes counts as one word, so that it can be copied. */
static size_t word_size(const char *text) {
    size_t size = strspn(text, " ");
    size += text[size] == '(';
    const char *closing = text[size] == '`' ? strchr(text + size + 1, '`') : NULL;
    if (closing)
        size = (size_t)(closing - text);
    return size + strcspn(text + size, " ");
}

static void add_wrapped(struct buffer *out, const char *line, int indent, int width) {
    bool verbatim = width == 0 || *line == ' ';
    for (int column = indent; *line;) {
        OWNED(drop_memory) char *word = xstrndup(line, word_size(line));
        line += strlen(word);
        const char *shown = word;
        if (!verbatim && column > indent && column + text_width(word) >= width) {
            buffer_printf(out, "\n%*s", indent, "");
            shown += strspn(word, " ");
            column = indent;
        }
        buffer_add_text(out, shown);
        column += text_width(shown);
    }
    buffer_add_byte(out, '\n');
}

void print_labelled(FILE *out, enum colour colour, const char *label, int indent,
                    const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    OWNED(drop_memory) char *text = format_printable(true, format, arguments);
    va_end(arguments);
    OWNED(drop_memory) char *printable_label = text_printable(label, false);
    OWNED(buffer_clear) struct buffer paragraph = {0};
    OWNED(strings_clear) struct strings lines = {0};
    strings_split(&lines, text, '\n');
    add_coloured(&paragraph, out, colour, printable_label);
    for (size_t i = 0; i < lines.count; i++) {
        int padding =
            i == 0 && *label ? (int)max_i64(indent - text_width(printable_label), 1) : indent;
        buffer_printf(&paragraph, "%*s", padding, "");
        add_wrapped(&paragraph, lines.items[i], indent,
                    (int)min_i64(terminal_width(out), LONGEST_LINE));
    }
    emit(out, &paragraph);
}

/* Global, so that the many checks of a spec need not know which step of a pipeline they are at. */
static const char *warning_subject;

void set_warning_subject(const char *subject) {
    warning_subject = subject;
}

void say_warning(const char *format, ...) {
    OWNED(buffer_clear) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    print_labelled(stderr, YELLOW, "warning:", 9, "%s%s", warning_subject ? warning_subject : "",
                   buffer_text(&text));
}

void print_verbatim(FILE *out, enum colour colour, int indent, const char *text) {
    OWNED(drop_memory) char *printable = text_printable(text, true);
    OWNED(strings_clear) struct strings lines = {0};
    OWNED(buffer_clear) struct buffer block = {0};
    strings_split(&lines, printable, '\n');
    for (size_t i = 0; i < lines.count && (i + 1 < lines.count || *lines.items[i]); i++) {
        buffer_printf(&block, "%*s", indent, "");
        add_coloured(&block, out, colour, lines.items[i]);
        buffer_add_byte(&block, '\n');
    }
    emit(out, &block);
}

/* Not json_dumpf, whose one precision for all numbers either pads 0.1 or rounds a result. */
static void add_json(struct buffer *out, json_t *json, int indent) {
    size_t count = json_object_size(json) + json_array_size(json);
    if (count == 0) {
        buffer_add_json(out, json);
        return;
    }
    void *at = json_object_iter(json);
    const char *brackets = at ? "{}" : "[]";
    for (size_t i = 0; i < count; i++, at = json_object_iter_next(json, at)) {
        buffer_printf(out, "%c\n%*s", i ? ',' : brackets[0], indent + JSON_STEP, "");
        if (at) {
            buffer_add_json_string(out, json_object_iter_key(at));
            buffer_add_text(out, ": ");
        }
        add_json(out, at ? json_object_iter_value(at) : json_array_get(json, i),
                 indent + JSON_STEP);
    }
    buffer_printf(out, "\n%*s%c", indent, "", brackets[1]);
}

/* JSON leaves the C1 controls bare, which some terminals obey, so this escapes all but ASCII. */
static void print_as_ascii(const char *text) {
    for (size_t size; *text; text += max_i64((int64_t)size, 1)) {
        for (size = 0; text[size] & 0x80;)
            size++;
        if (!size) {
            putchar(*text);
            continue;
        }
        OWNED(drop_json) json_t *string = json_stringn(text, size);
        OWNED(drop_memory) char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        if (quoted)
            fwrite(quoted + 1, 1, strlen(quoted) - 2, stdout);
    }
}

void print_json(const json_t *json) {
    OWNED(buffer_clear) struct buffer text = {0};
    add_json(&text, (json_t *)json, 0);
    buffer_add_byte(&text, '\n');
    if (isatty(STDOUT_FILENO))
        print_as_ascii(text.data);
    else
        fputs(text.data, stdout);
}

void print_json_member(const char *key, const char *value) {
    OWNED(drop_json) json_t *json = json_pack("{s:o}", key, json_text(value));
    print_json(json);
}
