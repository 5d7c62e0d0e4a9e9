/* Laying out tables. */
#include "cli/table.h"

#include <limits.h>
#include <stdarg.h>

#include "base/text.h"

#define GAP 2
#define LEAST_LAST_WIDTH 20

struct cell {
    char *text;
    enum colour colour;
};

struct table table_new(const char *headings) {
    OWNED(strings_clear) struct strings names = {0};
    strings_split(&names, headings, '\t');
    struct table table = {.columns = names.count};
    for (size_t i = 0; i < names.count; i++)
        table_add(&table, DIM, "%s", names.items[i]);
    return table;
}

void table_add(struct table *table, enum colour colour, const char *format, ...) {
    OWNED(drop_memory) char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    *APPEND(table->cells, table->count) = (struct cell){text_printable(text, false), colour};
}

void table_add_text(struct table *table, const char *text) {
    table_add(table, PLAIN, "%s", text ? text : "");
}

void table_add_owned(struct table *table, char *text) {
    table_add_text(table, text);
    free(text);
}

/* 0 for a column that is left out. */
static int column_width(const struct table *table, size_t column) {
    int width = 0;
    for (size_t i = column + table->columns; i < table->count; i += table->columns)
        width = (int)max_i64(width, text_width(table->cells[i].text));
    return width ? (int)max_i64(width, text_width(table->cells[column].text)) : 0;
}

static void print_row(const struct table *table, const struct cell *row, const int *widths,
                      int screen) {
    int start = table->indent, printed = 0;
    for (size_t column = 0; column < table->columns; column++) {
        if (widths[column] == 0)
            continue;
        bool cut = screen && column + 1 == table->columns;
        OWNED(drop_memory)
        char *text = text_shorten(row[column].text,
                                  cut ? (int)max_i64(screen - start, LEAST_LAST_WIDTH) : INT_MAX);
        if (*text) {
            printf("%*s", start - printed, "");
            print_text(stdout, row[column].colour, "%s", text);
            printed = start + text_width(text);
        }
        start += widths[column] + GAP;
    }
    putchar('\n');
}

void table_print(const struct table *table) {
    OWNED(drop_memory) int *widths = xcalloc(table->columns, sizeof *widths);
    for (size_t column = 0; column < table->columns; column++)
        widths[column] = column_width(table, column);
    int screen = terminal_width(stdout);
    for (size_t row = 0; table->count > table->columns && row < table->count; row += table->columns)
        print_row(table, table->cells + row, widths, screen);
}

void table_clear(struct table *table) {
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i].text);
    free(table->cells);
    *table = (struct table){0};
}
