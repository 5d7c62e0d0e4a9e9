/* Finding the lines of a failure's output that say why it failed. */
#include "job/diagnosis_lines.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_TAIL = 4096,
    MAX_LINE = 1000,
    LAST_LINES = 20,
    /* A traceback with more lines than this after it was survived, and is not the cause. */
    MAX_AFTER_TRACEBACK = 100,
};

struct range {
    size_t first, end;
};

/* The length of the escape sequence that starts at `text`. */
static size_t escape_length(const char *text) {
    size_t at = 2;
    if (text[1] == '[') {
        while (text[at] >= ' ' && text[at] < '@')
            at++;
    } else if (text[1] == ']') {
        at += strcspn(text + at, "\a\033\n");
        at += text[at] == '\033';
    } else {
        at = text[1] == '(' ? 2 : 1;
    }
    return at + (text[at] && text[at] != '\n');
}

static void add_line(struct strings *lines, struct buffer *line) {
    char start[MAX_LINE];
    text_copy(start, sizeof start, buffer_text(line));
    text_trim(start);
    strings_add_owned(lines, text_printable(start, true));
    buffer_truncate(line, 0);
}

void diagnosis_lines(const struct evidence *evidence, struct strings *lines) {
    if (!evidence->output)
        return;
    OWNED(drop_memory) char *text = text_clean_utf8(evidence->output, evidence->output_size);
    OWNED(buffer_clear) struct buffer line = {0};
    bool redrawn = false;
    for (const char *at = text; *at; at++) {
        if (*at == '\033') {
            at += escape_length(at) - 1;
        } else if (*at == '\n') {
            add_line(lines, &line);
        } else if (*at == '\r' && at[1] == ':') {
            /* Not a redraw: a shell is quoting a word of a script with CRLF. */
            buffer_add_text(&line, "\\r");
        } else if (*at == '\r') {
            redrawn = true;
        } else {
            if (redrawn)
                buffer_truncate(&line, 0);
            redrawn = false;
            buffer_add_byte(&line, *at);
        }
    }
    add_line(lines, &line);
    while (lines->count && !*lines->items[lines->count - 1]) {
        lines->count--;
        free(TAKE(lines->items[lines->count]));
    }
}

/* Launchers put a label such as "[rank0]: " before each line. */
static const char *without_label(const char *line) {
    const char *end = line[0] == '[' ? strstr(line, "]:") : NULL;
    return end ? end + 2 + (end[2] == ' ') : line;
}

static bool starts_traceback(const char *line) {
    return strstr(line, "Traceback (most recent call last):") != NULL;
}

/* The line that names the exception: the first after the heading that is not indented. */
static size_t exception_line(const struct strings *lines, size_t heading) {
    size_t at = heading + 1;
    while (at + 1 < lines->count && isblank((unsigned char)*without_label(lines->items[at])))
        at++;
    return at < lines->count ? at : heading;
}

/* torchrun ends with a traceback of its own, which only says that a process failed. */
static bool only_relays_failure(const char *exception) {
    return strstr(exception, "ChildFailedError") != NULL;
}

static bool joins_tracebacks(const char *line) {
    return strstr(line, "During handling of the above exception") ||
           strstr(line, "The above exception was the direct cause");
}

/* Goes back from a heading to the first traceback of its chain. */
static size_t chain_start(const struct strings *lines, size_t heading) {
    for (size_t at = heading; at-- > 0 && heading >= 2;) {
        if (!joins_tracebacks(lines->items[heading - 2]))
            break;
        if (starts_traceback(lines->items[at]))
            heading = at;
    }
    return heading;
}

static bool find_traceback(const struct strings *lines, struct range *out) {
    size_t end = lines->count;
    for (size_t at = lines->count; at-- > 0;) {
        if (!starts_traceback(lines->items[at]))
            continue;
        size_t exception = exception_line(lines, at);
        if (only_relays_failure(lines->items[exception])) {
            end = at;
            continue;
        }
        if (end > exception + MAX_AFTER_TRACEBACK)
            return false;
        *out = (struct range){chain_start(lines, at), min_i64(end, exception + LAST_LINES)};
        return true;
    }
    return false;
}

static bool is_installer_error(const char *line) {
    static const char *const starts[] = {
        "error",    "ERROR",       "critical",       "  \u00d7 ",     "Conda",
        "LibMamba", "PackagesNot", "ResolvePackage", "Unsatisfiable", "Could not solve",
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(line, starts[i]))
            return !text_starts_with(line, "Conda ");
    }
    return strstr(line, "error: subprocess-exited-with-error") != NULL;
}

static bool find_installer_error(const struct strings *lines, struct range *out) {
    for (size_t at = 0; at < lines->count; at++) {
        if (!is_installer_error(lines->items[at]))
            continue;
        /* pip tells of an unreachable index only in the warning before its error. */
        bool retried = at > 0 && text_starts_with(lines->items[at - 1], "WARNING: Retrying");
        *out = (struct range){at - retried, lines->count};
        return true;
    }
    return false;
}

/* Where the lines are too many, the first few and the last are kept. */
static char *join_within_limit(const struct strings *lines, struct range range, size_t head_size) {
    static const char gap[] = "...\n";
    OWNED(buffer_clear) struct buffer out = {0};
    size_t at = range.first;
    for (; at < range.end && out.size + strlen(lines->items[at]) < head_size; at++)
        buffer_printf(&out, "%s\n", lines->items[at]);
    size_t resume = range.end, size = out.size + sizeof gap;
    while (resume > at && (size += strlen(lines->items[resume - 1]) + 1) <= MAX_TAIL)
        resume--;
    if (resume > at && out.size)
        buffer_add_text(&out, gap);
    for (; resume < range.end; resume++)
        buffer_printf(&out, "%s\n", lines->items[resume]);
    buffer_truncate(&out, out.size ? out.size - 1 : 0);
    return buffer_take(&out);
}

char *diagnose_log_tail(const struct evidence *evidence) {
    OWNED(strings_clear) struct strings lines = {0};
    diagnosis_lines(evidence, &lines);
    if (!lines.items)
        return xstrdup("");
    struct range range;
    if ((evidence->kind == FAILURE_SETUP && find_installer_error(&lines, &range)) ||
        (evidence->kind == FAILURE_EXIT && find_traceback(&lines, &range)))
        return join_within_limit(&lines, range, MAX_TAIL / 4);
    range = (struct range){lines.count > LAST_LINES ? lines.count - LAST_LINES : 0, lines.count};
    return join_within_limit(&lines, range, 0);
}

/* Drops an installer's "error:" and the like. */
static const char *without_severity(const char *line) {
    static const char *const words[] = {"error:",   "ERROR:", "error", "critical",
                                        "libmamba", "cause:", "\u00d7"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        line += strspn(line, " ");
        if (text_starts_with(line, words[i]))
            line += strlen(words[i]);
    }
    return line + strspn(line, " ");
}

char *diagnose_cause(enum failure_kind kind, const char *log_tail) {
    OWNED(strings_clear) struct strings lines = {0};
    strings_split(&lines, log_tail, '\n');
    struct range range;
    const char *cause = NULL;
    if (kind == FAILURE_SETUP && find_installer_error(&lines, &range)) {
        size_t at = range.first + !is_installer_error(lines.items[range.first]);
        /* uv's first line is the same for every request that it cannot satisfy. */
        at += at + 1 < lines.count && strstr(lines.items[at], "No solution found") &&
              strstr(lines.items[at + 1], "cause:");
        cause = without_severity(lines.items[at]);
    } else if (kind == FAILURE_EXIT) {
        for (size_t at = 0; at < lines.count; at++) {
            if (starts_traceback(lines.items[at]))
                cause = without_label(lines.items[exception_line(&lines, at)]);
            else if (!cause && text_starts_with(lines.items[at], "jobsubmit-launch: "))
                cause = lines.items[at] + strlen("jobsubmit-launch: ");
        }
    }
    if (!cause || !*cause)
        return NULL;
    char shortened[240];
    text_copy(shortened, sizeof shortened, cause);
    return xasprintf("%s%s", shortened, strlen(shortened) < strlen(cause) ? "..." : "");
}
