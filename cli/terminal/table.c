/* Laying out tables. */
#include "cli/terminal/table.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define GAP 2
#define LEAST_LAST_WIDTH 24
#define FAIR_WIDTH 16
#define LEAST_WIDTH 9

struct cell {
    char *text;
    enum colour colour;
};

struct table table_new(const char *headings) {
    OWNED(strings_clear) struct strings names = {0};
    strings_split(&names, headings, '\t');
    struct table table = {.columns = names.count, .marks = xcalloc(names.count, 1)};
    for (size_t i = 0; i < names.count; i++) {
        int size = (int)strlen(names.items[i]);
        if (size > 0 && strchr("~?", names.items[i][size - 1]))
            table.marks[i] = names.items[i][--size];
        table_add(&table, DIM, "%.*s", size, names.items[i]);
    }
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

static int total_width(const struct table *table, const int *widths) {
    int total = table->indent - GAP;
    for (size_t column = 0; column < table->columns; column++)
        total += widths[column] ? widths[column] + GAP : 0;
    return total;
}

/* Takes from the widest of the columns with this mark (0: any), down to `least`. */
static void narrow(const struct table *table, int *widths, char mark, int least, int screen) {
    for (int excess = total_width(table, widths) - screen; excess > 0; excess--) {
        int *widest = NULL;
        for (size_t column = 0; column < table->columns; column++)
            if ((!mark || table->marks[column] == mark) &&
                widths[column] > (widest ? *widest : least))
                widest = &widths[column];
        if (!widest)
            return;
        --*widest;
    }
}

static void leave_out(const struct table *table, int *widths, char mark, int screen) {
    for (size_t column = table->columns - 1; column > 0; column--)
        if (total_width(table, widths) > screen && (!mark || table->marks[column] == mark))
            widths[column] = 0;
}

static void fit(const struct table *table, int *widths, int screen) {
    int *last = &widths[table->columns - 1], wanted = *last;
    *last = (int)min_i64(wanted, LEAST_LAST_WIDTH);
    narrow(table, widths, '~', FAIR_WIDTH, screen);
    leave_out(table, widths, '?', screen);
    narrow(table, widths, 0, LEAST_WIDTH, screen);
    leave_out(table, widths, 0, screen);
    if (*last)
        *last = (int)min_i64(wanted, *last + screen - total_width(table, widths));
}

static void print_row(const struct table *table, const struct cell *row, const int *widths) {
    int start = table->indent, printed = 0;
    for (size_t column = 0; column < table->columns; column++) {
        if (widths[column] == 0)
            continue;
        OWNED(drop_memory) char *text = text_shorten(row[column].text, widths[column]);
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
    if (terminal_width(stdout))
        fit(table, widths, terminal_width(stdout));
    for (size_t row = 0; table->count > table->columns && row < table->count; row += table->columns)
        print_row(table, table->cells + row, widths);
}

void table_clear(struct table *table) {
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i].text);
    free(table->cells);
    free(table->marks);
    *table = (struct table){0};
}
