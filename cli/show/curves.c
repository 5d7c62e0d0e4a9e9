#include "cli/show/curves.h"

#include <math.h>
#include <string.h>

#include "base/csv.h"
#include "base/text.h"
#include "cli/show/describe.h"
#include "cli/terminal/chart.h"
#include "cli/terminal/table.h"
#include "job/curve.h"

static double value_of(const json_t *point) {
    const json_t *value = json_object_get(point, "value");
    return json_is_string(value) ? strtod(json_string_value(value), NULL)
                                 : json_number_value(value);
}

static double step_of(const json_t *point) {
    return json_number_value(json_object_get(point, "step"));
}

static char *number_label(double number) {
    if (!isfinite(number) || (number == round(number) && fabs(number) < 1e12))
        return xstrdup(format_curve_value(number).text);
    return xasprintf("%.6g", number);
}

static char *size_label(double bytes) {
    return xstrdup(format_size((int64_t)bytes).text);
}

static char *seconds_label(double seconds) {
    return xstrdup(format_duration((int64_t)seconds * SECOND).text);
}

static struct chart_line line_of(const json_t *points, size_t place, size_t count) {
    static const enum colour colours[] = {CYAN, YELLOW, GREEN, RED, PLAIN};
    static const char marks[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    struct chart_line line = {.mark =
                                  (char)(count > 1 && place < strlen(marks) ? marks[place] : '*'),
                              .colour = colours[place % COUNT_OF(colours)]};
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        *APPEND(line.points, line.count) = (struct chart_point){step_of(point), value_of(point)};
    }
    return line;
}

static char *params_of(const json_t *job) {
    OWNED(strings_clear) struct strings pairs = {0};
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(job, "params"), name, value)
        strings_addf(&pairs, "%s=%s", name, json_is_string(value) ? json_string_value(value) : "");
    return strings_join(&pairs, " ");
}

static char *attempts_of(const json_t *points) {
    long long first = json_get_integer(json_array_get(points, 0), "attempt");
    long long last =
        json_get_integer(json_array_get(points, json_array_size(points) - 1), "attempt");
    return first < last ? xasprintf("%lld-%lld", first, last)
           : last > 1   ? xasprintf("%lld", last)
                        : NULL;
}

static void add_legend_row(struct table *table, const struct chart *chart,
                           const struct chart_line *line, const json_t *job, const json_t *points) {
    const struct chart_point *last = line->count ? &line->points[line->count - 1] : NULL;
    const struct chart_point *not_finite = NULL;
    double least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < line->count; i++) {
        double y = line->points[i].y;
        not_finite = not_finite || isfinite(y) ? not_finite : &line->points[i];
        least = isfinite(y) ? fmin(least, y) : least;
        greatest = isfinite(y) ? fmax(greatest, y) : greatest;
    }
    table_add(table, line->colour, "%.*s", chart->count > 1, &line->mark);
    table_add_text(table, member(job, "label"));
    table_add_owned(table, params_of(job));
    table_add_owned(table, last ? chart->y_label(last->y) : xstrdup("none"));
    table_add_owned(table, last ? chart->x_label(last->x) : NULL);
    table_add_owned(table, least <= greatest ? chart->y_label(least) : NULL);
    table_add_owned(table, least <= greatest ? chart->y_label(greatest) : NULL);
    table_add_owned(table, not_finite ? chart->x_label(not_finite->x) : NULL);
    table_add_owned(table, attempts_of(points));
}

static const json_t *points_of(const json_t *job, const char *series) {
    return json_object_get(json_object_get(job, "series"), series);
}

void curves_print_chart(const json_t *jobs, const char *series) {
    size_t count = json_array_size(jobs);
    bool is_system = text_starts_with(series, SYSTEM_SERIES);
    OWNED(drop_memory) struct chart_line *lines = xcalloc(count, sizeof *lines);
    struct chart chart = {lines, count, is_system ? seconds_label : number_label,
                          is_system && text_ends_with(series, "memory") ? size_label : number_label,
                          .starts_at_zero = is_system};
    OWNED(table_clear)
    struct table legend =
        table_new(" \tJOB~\tPARAMS~\tLAST\tAT\tLEAST?\tGREATEST?\tFIRST !\tATTEMPTS?");
    for (size_t i = 0; i < count; i++) {
        const json_t *job = json_array_get(jobs, i), *points = points_of(job, series);
        lines[i] = line_of(points, i, count);
        add_legend_row(&legend, &chart, &lines[i], job, points);
    }
    print_text(stdout, BOLD, "%s", series);
    printf(", by %s\n", is_system ? "time run" : "step");
    chart_print(&chart);
    table_print(&legend);
    for (size_t i = 0; i < count; i++)
        free(lines[i].points);
}

static void add_csv_cell(struct buffer *row, const char *text) {
    OWNED(drop_memory) char *printable = text_printable(text, false);
    csv_add_text(row, printable);
    buffer_add_byte(row, ',');
}

static void print_csv_rows(const json_t *job, const char *series) {
    OWNED(buffer_clear) struct buffer start = {0};
    buffer_printf(&start, "%s,", member(job, "id"));
    add_csv_cell(&start, member(job, "name"));
    if (json_is_integer(json_object_get(job, "index")))
        buffer_add_integer(&start, json_get_integer(job, "index"));
    buffer_add_byte(&start, ',');
    add_csv_cell(&start, series);
    const json_t *point;
    EACH(point, json_object_get(job, "series"), series) {
        print_text(stdout, PLAIN, "%s%lld,%s,%s,%s", start.data,
                   (long long)json_get_integer(point, "attempt"),
                   format_curve_value(step_of(point)).text, member(point, "time"),
                   format_curve_value(value_of(point)).text);
        putchar('\n');
    }
}

void curves_print_csv(const json_t *jobs) {
    puts("job,name,index,series,attempt,step,time,value");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const char *series;
        json_t *points;
        json_object_foreach (json_object_get(job, "series"), series, points)
            print_csv_rows(job, series);
    }
}
