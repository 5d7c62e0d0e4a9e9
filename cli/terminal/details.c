/* Labelled lines. */
#include "cli/terminal/details.h"

#include "base/clock.h"
#include "cli/show/describe.h"

#define VALUE_COLUMN 18

void detail_text(const char *label, const char *text) {
    OWNED(drop_memory) char *indented = xasprintf("  %s", label);
    if (*text)
        print_labelled(stdout, DIM, indented, VALUE_COLUMN, "%s", text);
}

void detail_owned(const char *label, char *text) {
    detail_text(label, text);
    free(text);
}

void detail_time(const char *label, const json_t *object, const char *key) {
    int64_t time = member_time(object, key), ahead = time - clock_now();
    if (!time)
        return;
    detail_owned(label,
                 ahead >= SECOND
                     ? xasprintf("%s (in %s)", describe_time(time).text, describe_span(ahead).text)
                     : xasprintf("%s (%s)", describe_time(time).text, describe_ago(time).text));
}

void detail_duration(const char *label, const json_t *object, const char *key) {
    int64_t duration = json_get_thousandths(object, key);
    if (duration)
        detail_text(label, format_duration(duration).text);
}
