/* Aligned columns on standard output. On a terminal they are made to fit. */
#pragma once

#include "cli/terminal/terminal.h"

struct table {
    struct cell *cells; /* Row by row. */
    size_t count, columns;
    char *marks; /* For each column: ~, ? or 0. */
    int indent;
};

/* `headings` are joined by tabs. A column that has nothing below its heading is left out.
 * Where room is short, those whose heading ends in ~ are cut, as is the last; then those that end
 * in ? are left out, from the right. */
struct table table_new(const char *headings);
/* Adds the next cell; rows end by themselves. */
PRINTF_LIKE(3, 4) void table_add(struct table *table, enum colour colour, const char *format, ...);
/* Adds plain text; NULL leaves the cell empty. */
void table_add_text(struct table *table, const char *text);
/* Likewise, and frees it. */
void table_add_owned(struct table *table, char *text);
void table_print(const struct table *table);
void table_clear(struct table *table);
