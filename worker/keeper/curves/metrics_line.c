#include "keeper/curves/metrics_line.h"

#include <math.h>

#include "base/text.h"

#define WORD_ENDS "\"{}[],: \t\r"

/* Of the string that starts here, with its quotes. */
static size_t string_size(const char *at) {
    size_t size = 1;
    while (at[size] && at[size] != '"')
        size += at[size] == '\\' && at[size + 1] ? 2 : 1;
    return size + (at[size] == '"');
}

static bool is_not_finite(const char *word, double *value) {
    return word && parse_curve_value(word, value) && !isfinite(*value);
}

/* JSON has no NaN, but Python writes NaN and Infinity, and printf nan and inf. */
static char *with_quoted_non_numbers(const char *line) {
    struct buffer out = {0};
    for (size_t size; *line; line += size) {
        size = *line == '"' ? string_size(line) : strcspn(line, WORD_ENDS);
        size += size == 0;
        OWNED(drop_memory) char *word = xstrndup(line, size);
        double value;
        if (is_not_finite(word, &value))
            buffer_printf(&out, "\"%s\"", word);
        else
            buffer_add_text(&out, word);
    }
    return buffer_take(&out);
}

static json_t *parse(const char *line) {
    json_t *parsed = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
    if (parsed)
        return parsed;
    OWNED(drop_memory) char *quoted = with_quoted_non_numbers(line);
    return json_loads(quoted, JSON_DECODE_INT_AS_REAL, NULL);
}

static void take_value(struct collector *collector, const char *name, double step, json_t *json) {
    double value = json_number_value(json);
    if (json_is_object(json) && strlen(name) < MAX_SERIES_NAME) {
        const char *key;
        json_t *member;
        json_object_foreach (json, key, member) {
            OWNED(drop_memory) char *nested = xasprintf("%s/%s", name, key);
            take_value(collector, nested, step, member);
        }
    } else if (json_is_number(json) || is_not_finite(json_string_value(json), &value)) {
        collector_add(collector, name, step, value);
    } else if (!collector->has_noted[NOTE_NOT_A_NUMBER]) {
        OWNED(drop_memory) char *excerpt = collector_excerpt(collector, name);
        collector_note(collector, NOTE_NOT_A_NUMBER,
                       "A value of \"%s\" in $JOBSUBMIT_METRICS_FILE is no number, and is skipped, "
                       "as any others will be.",
                       excerpt);
    }
}

static void note_malformed(struct collector *collector, const char *line, const char *problem) {
    if (collector->has_noted[NOTE_MALFORMED])
        return;
    OWNED(drop_memory) char *excerpt = collector_excerpt(collector, line);
    collector_note(collector, NOTE_MALFORMED,
                   "A line of $JOBSUBMIT_METRICS_FILE %s, and is skipped, as any other malformed "
                   "ones will be: %s",
                   problem, excerpt);
}

bool metrics_line_take(struct collector *collector, const char *line, double *step) {
    if (!line[strspn(line, " \t\r")])
        return false;
    OWNED(drop_json) json_t *object = parse(line);
    const json_t *given = json_object_get(object, STEP_KEY);
    if (!json_is_object(object)) {
        note_malformed(collector, line, "is not a JSON object");
        return false;
    }
    if (given && !json_is_number(given) && !json_is_null(given)) {
        note_malformed(collector, line, "has a step that is no finite number");
        return false;
    }
    *step = json_is_number(given) ? json_number_value(given) : NAN;
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (!text_equal(name, STEP_KEY))
            take_value(collector, name, *step, value);
    }
    return true;
}
