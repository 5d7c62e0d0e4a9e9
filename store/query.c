/* From results to records. */
#include "store/query.h"

#include <string.h>

#include "base/log.h"
#include "store/connection.h"

const struct columns key_columns = {
    .size = sizeof(int64_t), .all = (const struct column[]){{"key", 0, COLUMN_INTEGER}, {0}}};
const struct columns text_columns = {.size = sizeof(char *),
                                     .all = (const struct column[]){{"text", 0, COLUMN_TEXT}, {0}}};

static const struct columns page_columns = {
    COLUMNS(page_item, COLUMN(page_item, cursor), COLUMN(page_item, json))};

RECORDS(any_records, void);

void drop_result(struct result **result) {
    PQclear((PGresult *)TAKE(*result));
}

void records_clear(void *records) {
    struct any_records list;
    memcpy(&list, records, sizeof list);
    free(list.items);
    drop_result(&list.result);
    memset(records, 0, sizeof list);
}

static int compare_keys(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

bool key_list_has(const struct key_list *list, int64_t key) {
    return list->count > 0 && bsearch(&key, list->items, list->count, sizeof key, compare_keys);
}

static const struct column *find_column(const struct columns *columns, const char *name) {
    for (; columns; columns = columns->first_member)
        for (const struct column *column = columns->all; column->name; column++)
            if (*column->name == *name && strcmp(column->name, name) == 0)
                return column;
    log_error("No member takes the column %s.", name);
    abort();
}

/* Results are binary: an integer of any width is big-endian two's complement. */
static int64_t decode_integer(struct bytes value) {
    const unsigned char *bytes = (const unsigned char *)value.data;
    uint64_t number = value.size > 0 && bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < value.size; i++)
        number = number << 8 | bytes[i];
    return (int64_t)number;
}

static struct bytes value_at(const struct result *result, size_t row, int column) {
    const PGresult *pg = (const PGresult *)result;
    if ((int)row >= PQntuples(pg) || PQgetisnull(pg, (int)row, column))
        return (struct bytes){0};
    return (struct bytes){PQgetvalue(pg, (int)row, column),
                          (size_t)PQgetlength(pg, (int)row, column)};
}

static void decode_value(const struct column *column, struct bytes value, void *member) {
    switch (column->type) {
    case COLUMN_INTEGER:
        *(int64_t *)member = decode_integer(value);
        break;
    case COLUMN_OPTIONAL:
        *(struct optional_integer *)member =
            (struct optional_integer){value.data != NULL, decode_integer(value)};
        break;
    case COLUMN_BOOL:
        *(bool *)member = decode_integer(value) != 0;
        break;
    case COLUMN_TEXT:
        *(const char **)member = value.data;
        break;
    case COLUMN_BYTES:
        *(struct bytes *)member = value;
        break;
    }
}

void result_decode(const struct result *result, const struct columns *columns, void *records,
                   size_t count) {
    const PGresult *pg = (const PGresult *)result;
    for (int number = 0; number < PQnfields(pg); number++) {
        const struct column *column = find_column(columns, PQfname(pg, number));
        for (size_t row = 0; row < count; row++)
            decode_value(column, value_at(result, row, number),
                         (char *)records + row * columns->size + column->offset);
    }
}

bool query_run(struct store *store, struct query query, struct error *err) {
    return store_run(store, query, NULL, err);
}

bool query_all(struct store *store, struct query query, const struct columns *columns,
               void *records, struct error *err) {
    struct any_records list = {0};
    if (!store_run(store, query, &list.result, err))
        return false;
    list.count = (size_t)PQntuples((PGresult *)list.result);
    list.items = xcalloc(list.count, columns->size);
    result_decode(list.result, columns, list.items, list.count);
    memcpy(records, &list, sizeof list);
    return true;
}

bool query_one(struct store *store, struct query query, const struct columns *columns, void *record,
               struct result **result, struct error *err) {
    if (!store_run(store, query, result, err))
        return false;
    if (PQntuples((PGresult *)*result) > 0)
        result_decode(*result, columns, record, 1);
    else
        drop_result(result);
    return true;
}

bool query_integer(struct store *store, struct query query, int64_t *out, struct error *err) {
    OWNED(drop_result) struct result *result = NULL;
    if (!store_run(store, query, &result, err))
        return false;
    *out = decode_integer(value_at(result, 0, 0));
    return true;
}

bool query_bool(struct store *store, struct query query, bool *out, struct error *err) {
    int64_t number = 0;
    bool done = query_integer(store, query, &number, err);
    *out = number != 0;
    return done;
}

bool query_text(struct store *store, struct query query, char **out, struct error *err) {
    OWNED(drop_result) struct result *result = NULL;
    if (!store_run(store, query, &result, err))
        return false;
    *out = xstrdup(value_at(result, 0, 0).data);
    return true;
}

bool query_page(struct store *store, struct query query, int64_t limit, struct page *out,
                struct error *err) {
    if (!query_all(store, query, &page_columns, &out->list, err))
        return false;
    size_t count = 0;
    while (count < out->list.count && count < (size_t)limit && out->list.items[count].json)
        count++;
    if (count < out->list.count)
        out->next = out->list.items[count - (count == (size_t)limit)].cursor;
    out->list.count = count;
    return true;
}

bool store_now(struct store *store, int64_t *out, struct error *err) {
    return query_integer(store, PLAIN_SQL(ping), out, err);
}

void member_add_json(struct buffer *out, const char *key, const char *json) {
    if (!json)
        return;
    buffer_add_text(out, ",\"");
    buffer_add_text(out, key);
    buffer_add_text(out, "\":");
    buffer_add_text(out, json);
}

void member_add_text(struct buffer *out, const char *key, const char *text) {
    if (!text)
        return;
    member_add_json(out, key, "");
    buffer_add_json_string(out, text);
}

void member_add_integer(struct buffer *out, const char *key, int64_t number) {
    member_add_json(out, key, "");
    buffer_add_integer(out, number);
}
