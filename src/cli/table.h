/* Aligned columns on standard output. On a terminal the last column is cut to fit. */
#pragma once

#include "cli/terminal.h"

struct table {
    struct cell *cells; /* Row by row. */
    size_t count, columns;
    int indent;
};

/* `headings` are joined by tabs. A column that has nothing below its heading is left out. */
struct table table_new(const char *headings);
/* Adds the next cell; rows end by themselves. */
PRINTF_LIKE(3, 4) void table_add(struct table *table, enum colour colour, const char *format, ...);
/* Adds plain text; NULL leaves the cell empty. */
void table_add_text(struct table *table, const char *text);
/* Likewise, and frees it. */
void table_add_owned(struct table *table, char *text);
void table_print(const struct table *table);
void table_clear(struct table *table);
