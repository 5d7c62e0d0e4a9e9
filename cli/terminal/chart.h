/* A chart of lines on standard output. */
#pragma once

#include "cli/terminal/terminal.h"

struct chart_point {
    double x, y; /* A y that is not finite is marked above the chart. */
};

struct chart_line {
    struct chart_point *points;
    size_t count;
    char mark;
    enum colour colour;
};

struct chart {
    const struct chart_line *lines;
    size_t count;
    char *(*x_label)(double x), *(*y_label)(double y);
    bool starts_at_zero; /* On the y axis. */
};

void chart_print(const struct chart *chart);
