#include "keeper/curves/patterns.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "job/metric_pattern.h"

struct named_pattern {
    const char *name;
    struct metric_pattern *pattern;
    bool has_matched;
    /* Its last point, and whether a progress bar had that. */
    double step, value;
    bool was_redrawn;
};

struct patterns patterns_compile(struct collector *collector, const json_t *metrics) {
    struct patterns patterns = {.step = NAN};
    const char *name;
    json_t *text;
    json_object_foreach ((json_t *)metrics, name, text) {
        struct named_pattern named = {.name = name};
        struct error err;
        /* The server's PCRE2 may be newer than ours. */
        if (!metric_pattern_compile(json_string_value(text), &named.pattern, &err)) {
            collector_note(collector, NOTE_BAD_MATCH, "On this node, the pattern of \"%s\" %s",
                           name, err.message);
            continue;
        }
        *APPEND(patterns.items, patterns.count) = named;
        if (text_equal(name, STEP_KEY))
            SWAP(patterns.items[0], patterns.items[patterns.count - 1]);
    }
    return patterns;
}

/* A group such as ([0-9.]+) stops at an exponent, and takes in a sentence's full stop. */
static bool read_number(const char *line, const struct metric_match *match, double *out) {
    const char *start = line + match->start;
    size_t size = match->end - match->start;
    char *end;
    strtod(start, &end);
    size_t whole = (size_t)(end - start);
    bool cuts_exponent = whole > size && (memchr(start, 'e', whole) || memchr(start, 'E', whole));
    bool has_full_stop = whole + 1 == size && start[whole] == '.';
    OWNED(drop_memory) char *text = xstrndup(start, cuts_exponent || has_full_stop ? whole : size);
    return parse_curve_value(text_trim(text), out);
}

/* As in 1,234.5 or 0,5. It may as well be a list, so the point counts. A pattern that goes on past
 * its group has expected the comma. */
static bool stops_at_comma(const char *line, const struct metric_match *match) {
    const char *end = line + match->end;
    return match->next == match->end && isdigit((unsigned char)end[-1]) && end[0] == ',' &&
           isdigit((unsigned char)end[1]);
}

static bool is_same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static void take_value(struct patterns *patterns, struct collector *collector,
                       struct named_pattern *named, double value, bool is_redrawn) {
    bool repeats_bar =
        named->was_redrawn && is_same(named->value, value) && is_same(named->step, patterns->step);
    *named = (struct named_pattern){named->name,    named->pattern, true,
                                    patterns->step, value,          is_redrawn};
    if (text_equal(named->name, STEP_KEY))
        patterns->step = isfinite(value) ? value : patterns->step;
    else if (!repeats_bar)
        collector_add(collector, named->name, patterns->step, value);
}

/* Searches `subject`, which is the line's text or is laid out like it. Returns whether it has found
 * a number; *refused is the first match that was none. */
static bool search(struct patterns *patterns, struct collector *collector,
                   struct named_pattern *named, const struct queued_line *line, const char *subject,
                   struct metric_match *refused) {
    bool has_found = false;
    struct metric_match match = {0};
    enum match_result result;
    while ((result = metric_pattern_find(named->pattern, subject, line->size, &match)) ==
           MATCH_FOUND) {
        double value;
        if (line->is_cut && match.end == line->size)
            break;
        if (read_number(line->text, &match, &value)) {
            take_value(patterns, collector, named, value, line->is_redrawn);
            has_found = true;
            if (stops_at_comma(line->text, &match))
                collector_note(
                    collector, NOTE_CUT_NUMBER,
                    "The pattern of \"%s\" has stopped at a comma between digits, so it "
                    "has read %g from what may be a longer number. Print numbers without "
                    "commas, or end the pattern with the comma if it separates two.",
                    named->name, value);
        } else if (!refused->end) {
            *refused = match;
        }
    }
    if (result == MATCH_TOO_SLOW)
        collector_note(collector, NOTE_SLOW_PATTERN,
                       "The pattern of \"%s\" takes too long on some lines, which are skipped. "
                       "Avoid .* and nested repeats in it.",
                       named->name);
    return has_found;
}

/* A pattern that is written for digits would miss a loss that has diverged. So this gives the line
 * with each such word as a number of the same length, or NULL if it has none. */
static char *with_digits_for_words(const struct queued_line *line) {
    static const char *const words[] = {"nan", "inf", "infinity"};
    char *copy = NULL;
    for (size_t at = 0, size; at < line->size; at += size + 1) {
        for (size = 0; isalpha((unsigned char)line->text[at + size]);)
            size++;
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            if (size != strlen(words[i]) || strncasecmp(line->text + at, words[i], size) != 0)
                continue;
            copy = copy ? copy : xstrdup(line->text);
            memset(copy + at, '0', size);
            copy[at + 1] = '.';
        }
    }
    return copy;
}

static void note_refused(struct collector *collector, const char *name, const char *line,
                         struct metric_match match) {
    OWNED(drop_memory) char *text = xstrndup(line + match.start, match.end - match.start);
    OWNED(drop_memory) char *excerpt = collector_excerpt(collector, text);
    collector_note(collector, NOTE_BAD_MATCH,
                   "The pattern of \"%s\" has captured \"%s\", which is no number, and is skipped, "
                   "as any others will be.",
                   name, excerpt);
}

void patterns_match(struct patterns *patterns, struct collector *collector,
                    const struct queued_line *line) {
    if (line->is_cut)
        collector_note(collector, NOTE_LONG_LINE,
                       "Some lines of output are long, and the patterns see only their first %d "
                       "bytes.",
                       MAX_MATCHED_LINE);
    OWNED(drop_memory) char *with_digits = with_digits_for_words(line);
    for (size_t i = 0; i < patterns->count; i++) {
        struct named_pattern *named = &patterns->items[i];
        struct metric_match refused = {0};
        if (!search(patterns, collector, named, line, line->text, &refused) && with_digits &&
            search(patterns, collector, named, line, with_digits, &refused))
            continue;
        if (refused.end)
            note_refused(collector, named->name, line->text, refused);
    }
}

void patterns_note_unmatched(const struct patterns *patterns, struct collector *collector) {
    OWNED(strings_clear) struct strings names = {0};
    for (size_t i = 0; i < patterns->count && names.count < 8; i++)
        if (!patterns->items[i].has_matched)
            strings_addf(&names, "\"%s\"", patterns->items[i].name);
    OWNED(drop_memory) char *list = strings_join(&names, ", ");
    if (names.count)
        collector_note(collector, NOTE_NO_MATCH, "The output had no number for the pattern of %s.",
                       list);
}

void patterns_clear(struct patterns *patterns) {
    for (size_t i = 0; i < patterns->count; i++)
        drop_metric_pattern(&patterns->items[i].pattern);
    free(patterns->items);
}
