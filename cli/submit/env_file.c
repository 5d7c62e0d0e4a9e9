/* The parser of .env files. */
#include "cli/submit/env_file.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "job/spec.h"

struct scanner {
    const char *next;
    int line;
};

static size_t skip_blanks(struct scanner *scanner) {
    const char *start = scanner->next;
    /* Text that was pasted from a web page brings no-break spaces. */
    while (*scanner->next == ' ' || *scanner->next == '\t' ||
           text_starts_with(scanner->next, "\u00a0"))
        scanner->next += *scanner->next == ' ' || *scanner->next == '\t' ? 1 : 2;
    return (size_t)(scanner->next - start);
}

/* Whether only blanks and a comment are left of the line. */
static bool at_line_end(struct scanner *scanner) {
    skip_blanks(scanner);
    return !*scanner->next || *scanner->next == '\n' || *scanner->next == '#';
}

static void read_bare(struct scanner *scanner, bool after_blank, struct buffer *value) {
    size_t kept = 0;
    while (*scanner->next && *scanner->next != '\n' && !(after_blank && *scanner->next == '#')) {
        buffer_add_byte(value, *scanner->next++);
        kept = value->size;
        const char *blanks = scanner->next;
        size_t size = skip_blanks(scanner);
        buffer_add(value, blanks, size);
        after_blank = size > 0;
    }
    buffer_truncate(value, kept);
}

/* Any other backslash stays, so that a Windows path mostly survives. */
static char unescape(char letter) {
    static const char letters[] = "nrt\"\\$", meanings[] = "\n\r\t\"\\$";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? meanings[found - letters] : '\0';
}

static bool read_quoted(struct scanner *scanner, const char *name, struct buffer *value,
                        struct error *err) {
    char quote = *scanner->next++;
    int first_line = scanner->line;
    for (; *scanner->next != quote; scanner->next++) {
        if (!*scanner->next)
            return fail(err, ERROR_INVALID,
                        "line %d: the quote that opens the value of %s is never closed.",
                        first_line, name);
        scanner->line += *scanner->next == '\n';
        bool escaped = quote == '"' && *scanner->next == '\\' && unescape(scanner->next[1]);
        buffer_add_byte(value, escaped ? unescape(*++scanner->next) : *scanner->next);
    }
    scanner->next++;
    return at_line_end(scanner) || fail(err, ERROR_INVALID,
                                        "line %d: the value of %s goes on after its closing quote. "
                                        "Put all of it in one pair of quotes.",
                                        scanner->line, name);
}

static bool read_assignment(struct scanner *scanner, json_t *variables, struct error *err) {
    if (text_starts_with(scanner->next, "export ") || text_starts_with(scanner->next, "export\t")) {
        scanner->next += strlen("export");
        skip_blanks(scanner);
    }
    OWNED(drop_memory) char *name = xstrndup(scanner->next, strcspn(scanner->next, "= \t\n\xc2"));
    scanner->next += strlen(name);
    bool alone = at_line_end(scanner);
    if (!variable_name_is_valid(name) || (!alone && *scanner->next != '='))
        return fail(err, ERROR_INVALID,
                    "line %d: write NAME=VALUE, with a name of letters, digits and underscores.",
                    scanner->line);
    OWNED(buffer_clear) struct buffer value = {0};
    if (alone && !getenv(name))
        return fail(err, ERROR_INVALID,
                    "line %d: a name alone takes its value from your environment, where this one "
                    "is not set. Write NAME=VALUE.",
                    scanner->line);
    if (alone) {
        buffer_add_text(&value, getenv(name));
    } else {
        scanner->next++;
        bool after_blank = skip_blanks(scanner) > 0;
        if (*scanner->next != '"' && *scanner->next != '\'')
            read_bare(scanner, after_blank, &value);
        else if (!read_quoted(scanner, name, &value, err))
            return false;
    }
    return json_object_set_new(variables, name, json_string(buffer_text(&value))) == 0 ||
           fail(err, ERROR_INVALID, "line %d: the value of %s is not UTF-8 text.", scanner->line,
                name);
}

bool env_file_parse(const char *text, json_t *variables, struct error *err) {
    for (struct scanner scanner = {text, 1}; *scanner.next; scanner.line++) {
        if (!at_line_end(&scanner) && !read_assignment(&scanner, variables, err))
            return false;
        scanner.next += strcspn(scanner.next, "\n");
        scanner.next += *scanner.next == '\n';
    }
    return true;
}

bool env_file_read(const char *path, json_t *variables, struct error *err) {
    OWNED(drop_memory) char *text = NULL;
    return file_read_text(path, &text, err) &&
           (env_file_parse(text, variables, err) || fail_prefix(err, "%s, ", path));
}
