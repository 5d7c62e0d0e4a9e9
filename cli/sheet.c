/* Labelled lines. */
#include "cli/sheet.h"

#include "base/clock.h"
#include "cli/describe.h"

#define VALUE_COLUMN 18

void sheet_text(const char *label, const char *text) {
    OWNED(drop_memory) char *indented = xasprintf("  %s", label);
    if (*text)
        print_labelled(stdout, DIM, indented, VALUE_COLUMN, "%s", text);
}

void sheet_owned(const char *label, char *text) {
    sheet_text(label, text);
    free(text);
}

void sheet_time(const char *label, const json_t *object, const char *key) {
    int64_t time = member_time(object, key), ahead = time - clock_now();
    if (!time)
        return;
    sheet_owned(label,
                ahead >= SECOND
                    ? xasprintf("%s (in %s)", describe_time(time).text, describe_span(ahead).text)
                    : xasprintf("%s (%s)", describe_time(time).text, describe_ago(time).text));
}

void sheet_duration(const char *label, const json_t *object, const char *key) {
    int64_t duration = json_get_thousandths(object, key);
    if (duration)
        sheet_text(label, format_duration(duration).text);
}
