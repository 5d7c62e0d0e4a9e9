/* Writing roff's man macros. */
#include "base/manual.h"

#include <string.h>

#include "base/text.h"

/* Text that roff prints as it is, so that a command can be copied from the page. */
static void print_escaped(const char *text, FILE *out) {
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['`'] = "\\(ga",
        ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    if (*text == '.')
        fputs("\\&", out);
    for (; *text; text++) {
        uint8_t byte = (uint8_t)*text;
        if (byte < COUNT_OF(escapes) && escapes[byte])
            fputs(escapes[byte], out);
        else
            fputc(byte, out);
    }
}

static void print_line(const char *start, const char *text, FILE *out) {
    fputs(start, out);
    print_escaped(text, out);
    fputc('\n', out);
}

char *manual_page_name(const char *name) {
    char *page = xstrndup(name, strlen(name));
    for (char *space = page; (space = strchr(space, ' '));)
        *space = '-';
    return page;
}

void manual_add_section(const char *heading, const char *text, FILE *out) {
    OWNED(strings_clear) struct strings lines = {0};
    strings_split(&lines, text, '\n');
    fprintf(out, ".SH %s\n", heading);
    bool first = true;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (!*line)
            continue;
        if (!first)
            fputs(".PP\n", out);
        first = false;
        print_line(*line == ' ' ? ".EX\n" : "", line + strspn(line, " "), out);
        if (*line == ' ')
            fputs(".EE\n", out);
    }
}

void manual_add_item(const char *term, const char *meaning, FILE *out) {
    print_line(".TP\n.B ", term, out);
    print_line("", meaning, out);
}

void manual_start(const char *name, const char *synopsis, const char *summary, FILE *out) {
    OWNED(drop_memory) char *page = manual_page_name(name);
    OWNED(drop_memory) char *first_sentence = xstrndup(summary, strcspn(summary, ".\n"));
    OWNED(drop_memory) char *title = xasprintf("%s - %s", page, first_sentence);
    /* Without a date, so that the same source gives the same package. */
    fprintf(out, ".TH %s 1 \"\" \"jobsubmit %s\" \"User Commands\"\n.nh\n.ad l\n", page,
            JOBSUBMIT_VERSION);
    print_line(".SH NAME\n", title, out);
    print_line(".SH SYNOPSIS\n.B ", name, out);
    print_line("", synopsis, out);
    manual_add_section("DESCRIPTION", summary, out);
}

static void add_flag(const struct flag *flag, FILE *out) {
    OWNED(buffer_clear) struct buffer term = {0};
    if (flag->letter)
        buffer_printf(&term, "-%c, ", flag->letter);
    buffer_printf(&term, "--%s", flag->name);
    if (flag->value)
        buffer_printf(&term, " %s", flag->value);
    manual_add_item(term.data, flag->help ? flag->help : "", out);
}

void manual_print(const struct usage *usage, FILE *out) {
    manual_start(usage->name, usage->synopsis ? usage->synopsis : "",
                 usage->summary ? usage->summary : "", out);
    manual_add_section("OPTIONS", "", out);
    FOR_EACH_FLAG(flag, usage->tables) {
        add_flag(flag, out);
    }
    manual_add_item("--help", "Show the help. With --help=man, print this page's source.", out);
    if (usage->examples)
        manual_add_section("EXAMPLES", usage->examples, out);
    manual_add_section("SEE ALSO", "jobsubmit(1)", out);
}
