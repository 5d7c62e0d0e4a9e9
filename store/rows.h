/* The result of a statement. A null reads as NULL, 0 or false; an unknown column is a bug. */
#pragma once

#include "base/memory.h"

struct rows;

void drop_rows(struct rows **rows);
int rows_count(const struct rows *rows);
bool rows_is_null(const struct rows *rows, int row, const char *column);
const char *rows_text(const struct rows *rows, int row, const char *column);
int64_t rows_integer(const struct rows *rows, int row, const char *column);
bool rows_bool(const struct rows *rows, int row, const char *column);
const char *rows_bytes(const struct rows *rows, int row, const char *column, size_t *size);
/* Some of the rows, as a result of their own that may outlive `rows`, in another thread too. */
struct rows *rows_slice(const struct rows *rows, int first, int count);
