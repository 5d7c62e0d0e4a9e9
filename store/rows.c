#include "store/rows.h"

#include <stdatomic.h>
#include <string.h>

#include "base/log.h"
#include "store/connection.h"

struct shared_result {
    PGresult *result;
    atomic_int users;
};

struct rows {
    struct shared_result *shared;
    int first, count;
};

struct rows *rows_from_result(PGresult *result) {
    struct rows whole = {xcalloc(1, sizeof *whole.shared), 0, PQntuples(result)};
    whole.shared->result = result;
    return rows_slice(&whole, 0, whole.count);
}

struct rows *rows_slice(const struct rows *rows, int first, int count) {
    struct rows *slice = xcalloc(1, sizeof *slice);
    *slice = (struct rows){rows->shared, rows->first + first, count};
    slice->shared->users++;
    return slice;
}

void drop_rows(struct rows **rows) {
    if (*rows && --(*rows)->shared->users == 0) {
        PQclear((*rows)->shared->result);
        free((*rows)->shared);
    }
    free(TAKE(*rows));
}

int rows_count(const struct rows *rows) {
    return rows->count;
}

/* Not PQfnumber, which copies and folds the name at every call. Columns are mostly read in their
 * order, so the search begins where the last one ended. */
static int find_column(const PGresult *result, const char *name) {
    static _Thread_local int last;
    int count = PQnfields(result);
    for (int left = count, column = last; left > 0; left--, column++) {
        column = column < count ? column : 0;
        const char *candidate = PQfname(result, column);
        if (candidate[0] == name[0] && strcmp(candidate, name) == 0)
            return last = column;
    }
    log_error("A result has no column %s.", name);
    abort();
}

const char *rows_bytes(const struct rows *rows, int row, const char *column, size_t *size) {
    const PGresult *result = rows->shared->result;
    int number = find_column(result, column);
    *size = 0;
    if (row >= rows->count || PQgetisnull(result, rows->first + row, number))
        return NULL;
    *size = (size_t)PQgetlength(result, rows->first + row, number);
    return PQgetvalue(result, rows->first + row, number);
}

const char *rows_text(const struct rows *rows, int row, const char *column) {
    size_t size;
    return rows_bytes(rows, row, column, &size);
}

bool rows_is_null(const struct rows *rows, int row, const char *column) {
    return !rows_text(rows, row, column);
}

/* Results are binary: an integer of any width is big-endian two's complement. */
int64_t rows_integer(const struct rows *rows, int row, const char *column) {
    size_t size;
    const unsigned char *bytes = (const unsigned char *)rows_bytes(rows, row, column, &size);
    if (!bytes)
        return 0;
    uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return (int64_t)value;
}

bool rows_bool(const struct rows *rows, int row, const char *column) {
    return rows_integer(rows, row, column) != 0;
}
