#include "cli/terminal/chart.h"

#include <math.h>

#include "base/text.h"

#define ROWS 12
#define LEAST_COLUMNS 10
#define MOST_COLUMNS 100
#define PLAIN_WIDTH 80
/* A cell is a Braille character. */
#define DOTS_ACROSS 2
#define DOTS_DOWN 4
#define SHARED_MARK '#'

struct range {
    double least, greatest;
};

struct canvas {
    struct {
        unsigned dots;
        const struct chart_line *line; /* The last that was drawn here. */
        bool is_shared;                /* With another line. */
    } cells[ROWS][MOST_COLUMNS];
    bool is_marked[MOST_COLUMNS], has_marks;
    int columns;
    struct range x, y;
};

struct dot {
    int x, y;
};

static void widen(struct range *range, double value) {
    *range = (struct range){fmin(range->least, value), fmax(range->greatest, value)};
}

static void find_ranges(const struct chart *chart, struct canvas *canvas) {
    canvas->x = canvas->y = (struct range){INFINITY, -INFINITY};
    for (const struct chart_line *line = chart->lines; line < chart->lines + chart->count; line++) {
        for (size_t i = 0; i < line->count; i++) {
            widen(&canvas->x, line->points[i].x);
            if (isfinite(line->points[i].y))
                widen(&canvas->y, line->points[i].y);
        }
    }
    if (chart->starts_at_zero)
        widen(&canvas->y, 0);
}

/* From 0 to `size` - 1. By halves, since a difference may overflow. */
static int place(struct range range, double value, int size) {
    double span = range.greatest / 2 - range.least / 2;
    return span > 0 ? (int)lround((value / 2 - range.least / 2) / span * (size - 1)) : size / 2;
}

static void set_dot(struct canvas *canvas, struct dot dot, const struct chart_line *line) {
    static const unsigned bits[DOTS_DOWN][DOTS_ACROSS] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
    int row = dot.y / DOTS_DOWN, column = dot.x / DOTS_ACROSS;
    canvas->cells[row][column].dots |= bits[dot.y % DOTS_DOWN][dot.x % DOTS_ACROSS];
    const struct chart_line *before = canvas->cells[row][column].line;
    canvas->cells[row][column].is_shared |= before && before != line;
    canvas->cells[row][column].line = line;
}

static void join_dots(struct canvas *canvas, struct dot from, struct dot to,
                      const struct chart_line *line) {
    int steps = (int)max_i64(max_i64(abs(to.x - from.x), abs(to.y - from.y)), 1);
    for (int i = 0; i <= steps; i++) {
        double part = (double)i / steps;
        set_dot(canvas,
                (struct dot){from.x + (int)lround(part * (to.x - from.x)),
                             from.y + (int)lround(part * (to.y - from.y))},
                line);
    }
}

/* It breaks at a value that is not finite, and where x goes back. */
static void draw_line(struct canvas *canvas, const struct chart_line *line) {
    struct dot last = {-1, -1};
    for (size_t i = 0; i < line->count; i++) {
        struct chart_point point = line->points[i];
        int x = place(canvas->x, point.x, canvas->columns * DOTS_ACROSS);
        if (!isfinite(point.y)) {
            canvas->is_marked[x / DOTS_ACROSS] = canvas->has_marks = true;
            last.x = -1;
            continue;
        }
        struct dot dot = {x, ROWS * DOTS_DOWN - 1 - place(canvas->y, point.y, ROWS * DOTS_DOWN)};
        join_dots(canvas, last.x >= 0 && last.x <= x ? last : dot, dot, line);
        last = dot;
    }
}

static void print_marks(const struct canvas *canvas, int indent) {
    int end = canvas->columns;
    while (!canvas->is_marked[end - 1])
        end--;
    printf("%*s", indent, "");
    for (int column = 0; column < end; column++)
        print_text(stdout, canvas->is_marked[column] ? RED : PLAIN, "%c",
                   canvas->is_marked[column] ? '!' : ' ');
    putchar('\n');
}

static void print_row(const struct canvas *canvas, int row, bool in_braille) {
    int end = canvas->columns;
    while (end > 0 && !canvas->cells[row][end - 1].line)
        end--;
    for (int column = 0; column < end; column++) {
        const struct chart_line *line = canvas->cells[row][column].line;
        unsigned dots = canvas->cells[row][column].dots;
        if (!line)
            putchar(' ');
        else if (canvas->cells[row][column].is_shared)
            putchar(SHARED_MARK);
        else if (in_braille) /* U+2800 and the dots, in UTF-8. */
            print_text(stdout, line->colour, "\xe2%c%c", 0xa0 | dots >> 6, 0x80 | (dots & 0x3f));
        else
            print_text(stdout, line->colour, "%c", line->mark);
    }
    putchar('\n');
}

static void print_x_axis(const struct chart *chart, const struct canvas *canvas, int margin) {
    printf("%*s +", margin, "");
    for (int column = 0; column < canvas->columns; column++)
        putchar('-');
    OWNED(drop_memory) char *first = chart->x_label(canvas->x.least);
    OWNED(drop_memory) char *last = chart->x_label(canvas->x.greatest);
    if (canvas->x.least < canvas->x.greatest)
        printf("\n%*s  %s %*s\n", margin, "", first, canvas->columns - text_width(first) - 1, last);
    else
        printf("\n%*s  %*s\n", margin, "", (canvas->columns + text_width(last)) / 2, last);
}

static char *precise_label(double value) {
    return xasprintf("%.15g", value);
}

static bool labels_differ(const struct chart *chart, struct range y) {
    OWNED(drop_memory) char *least = chart->y_label(y.least);
    OWNED(drop_memory) char *greatest = chart->y_label(y.greatest);
    return !text_equal(least, greatest);
}

/* Sets labels[row], and returns the width of the widest. */
static int label_rows(const struct chart *chart, struct range y, char **labels) {
    if (y.least == y.greatest) {
        labels[ROWS / 2 - 1] = chart->y_label(y.least);
    } else if (y.least < y.greatest) {
        char *(*label)(double) = labels_differ(chart, y) ? chart->y_label : precise_label;
        labels[0] = label(y.greatest);
        labels[ROWS / 2 - 1] = label(y.least / 2 + y.greatest / 2);
        labels[ROWS - 1] = label(y.least);
    }
    int margin = 0;
    for (int row = 0; row < ROWS; row++)
        margin = (int)max_i64(margin, labels[row] ? text_width(labels[row]) : 0);
    return margin;
}

void chart_print(const struct chart *chart) {
    OWNED(drop_memory) struct canvas *canvas = xcalloc(1, sizeof *canvas);
    find_ranges(chart, canvas);
    char *labels[ROWS] = {0};
    int margin = label_rows(chart, canvas->y, labels);
    int width = terminal_width(stdout) ? terminal_width(stdout) : PLAIN_WIDTH;
    canvas->columns = (int)max_i64(LEAST_COLUMNS, min_i64(width - margin - 3, MOST_COLUMNS));
    for (size_t i = 0; i < chart->count; i++)
        draw_line(canvas, &chart->lines[i]);
    if (canvas->has_marks)
        print_marks(canvas, margin + 2);
    /* Several lines must be told apart without colour, and a single dot is easily missed. */
    bool in_braille = chart->count == 1 && chart->lines->count > 1 && terminal_takes_utf8();
    bool has_finite = canvas->y.least <= canvas->y.greatest;
    for (int row = 0; has_finite && row < ROWS; row++) {
        printf("%*s |", margin, labels[row] ? labels[row] : "");
        print_row(canvas, row, in_braille);
        free(labels[row]);
    }
    print_x_axis(chart, canvas, margin);
}
