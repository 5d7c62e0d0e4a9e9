#include "keeper/curves/collector.h"

#include "base/clock.h"
#include "base/text.h"
#include "protocol/curve_spool.h"

/* More than thinning leaves. */
#define MAX_PENDING (2 * CURVE_CAPACITY)
#define EXCERPT_SIZE 80

static const char *const note_kinds[CURVE_NOTE_COUNT] = {
    [NOTE_MALFORMED] = "malformed",   [NOTE_NOT_A_NUMBER] = "not_a_number",
    [NOTE_BAD_NAME] = "bad_name",     [NOTE_TOO_MANY] = "too_many_series",
    [NOTE_UNREADABLE] = "unreadable", [NOTE_REPLACED] = "replaced",
    [NOTE_FILE_FLOOD] = "file_flood", [NOTE_OUTPUT_FLOOD] = "output_flood",
    [NOTE_LONG_LINE] = "long_line",   [NOTE_BAD_MATCH] = "bad_match",
    [NOTE_CUT_NUMBER] = "cut_number", [NOTE_SLOW_PATTERN] = "slow_pattern",
    [NOTE_NO_MATCH] = "no_match"};

struct series {
    char *name;
    int64_t seen;
    struct curve pending;
};

char *collector_excerpt(const struct collector *collector, const char *text) {
    OWNED(drop_memory) char *masked = mask_text(&collector->keeper->secrets, text);
    char start[EXCERPT_SIZE];
    text_copy(start, sizeof start, masked);
    OWNED(drop_memory) char *printable = text_printable(start, false);
    return xasprintf("%s%s", printable, strlen(start) < strlen(masked) ? "..." : "");
}

void collector_note(struct collector *collector, enum curve_note kind, const char *format, ...) {
    if (collector->has_noted[kind])
        return;
    collector->has_noted[kind] = collector->has_pending = true;
    OWNED(buffer_clear) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    keeper_note(collector->keeper, "%s", text.data);
    curve_spool_add_note(&collector->notes, note_kinds[kind], text.data);
}

static bool may_add(struct collector *collector, const char *name) {
    const char *problem = series_name_problem(name);
    size_t limit = text_starts_with(name, LOCAL_RANK_SERIES) ? MAX_SERIES / 2 : MAX_SERIES;
    if (!problem && collector->series_count < limit)
        return true;
    OWNED(drop_memory) char *excerpt = collector_excerpt(collector, name);
    if (problem)
        collector_note(collector, NOTE_BAD_NAME, "The series \"%s\" is skipped: its name %s.",
                       excerpt, problem);
    else
        collector_note(collector, NOTE_TOO_MANY,
                       "The series \"%s\" is skipped, and so may later ones be: the job has %zu "
                       "already.",
                       excerpt, collector->series_count);
    return false;
}

static struct series *find_series(struct collector *collector, const char *given) {
    struct series *series = map_get(&collector->by_name, given, strlen(given));
    if (series)
        return series;
    OWNED(drop_memory) char *name = mask_text(&collector->keeper->secrets, given);
    series = map_get(&collector->by_name, name, strlen(name));
    if (series || !may_add(collector, name))
        return series;
    series = NEW(series, .name = TAKE(name));
    *APPEND(collector->series, collector->series_count) = series;
    map_put(&collector->by_name, series->name, strlen(series->name), series);
    return series;
}

/* No more than the server will, which sees the same numbers. */
static void thin(struct curve *pending) {
    if (pending->count)
        curve_thin_by(pending, curve_stride(&pending->points[pending->count - 1]));
}

void collector_add(struct collector *collector, const char *name, double step, double value) {
    struct series *series = find_series(collector, name);
    if (!series)
        return;
    struct curve *pending = &series->pending;
    *APPEND(pending->points, pending->count) = (struct curve_point){
        .number = series->seen++, .time = clock_now(), .step = step, .value = value};
    if (pending->count >= MAX_PENDING)
        thin(pending);
    collector->has_pending = true;
}

bool collector_flush(struct collector *collector) {
    if (!collector->has_pending)
        return true;
    OWNED(buffer_clear) struct buffer lines = {0};
    buffer_add_text(&lines, buffer_text(&collector->notes));
    for (size_t i = 0; i < collector->series_count; i++) {
        struct series *series = collector->series[i];
        thin(&series->pending);
        curve_spool_add_points(&lines, series->name, &series->pending);
    }
    if (!curve_spool_append(collector->keeper->folder, &lines))
        return false;
    for (size_t i = 0; i < collector->series_count; i++)
        curve_clear(&collector->series[i]->pending);
    buffer_clear(&collector->notes);
    collector->has_pending = false;
    keeper_wake_worker(collector->keeper, WAKE_OUTPUT);
    return true;
}

void collector_clear(struct collector *collector) {
    for (size_t i = 0; i < collector->series_count; i++) {
        free(collector->series[i]->name);
        curve_clear(&collector->series[i]->pending);
        free(collector->series[i]);
    }
    free(collector->series);
    map_clear(&collector->by_name, NULL);
    buffer_clear(&collector->notes);
}
