#include "api/paging.h"

#include <inttypes.h>

bool paging_limit(const struct request *request, int64_t *out, struct error *err) {
    *out = 100;
    return request_integer(request, "limit", 1, 1000, out, err);
}

bool respond_next(struct response *response, int64_t cursor) {
    if (cursor)
        buffer_printf(&response->body, "],\"next\":\"%" PRId64 "\"}", cursor);
    else
        buffer_add_text(&response->body, "],\"next\":null}");
    return respond_body(response, 200);
}

bool respond_items(struct response *response, const char *key, const struct rows *rows,
                   int64_t limit) {
    buffer_printf(&response->body, "{\"%s\":[", key);
    for (int row = 0; row < rows_count(rows); row++) {
        const char *item = rows_text(rows, row, "item");
        if (row == limit || !item)
            return respond_next(response, rows_integer(rows, row - (row == limit), "cursor"));
        buffer_printf(&response->body, "%s%s", row ? "," : "", item);
    }
    return respond_next(response, 0);
}

json_t *paging_by_name(const char *key, json_t *items, int64_t limit) {
    const char *next = NULL;
    if (json_array_size(items) > (size_t)limit)
        next = json_get_text(json_array_get(items, (size_t)limit - 1), "name");
    while (json_array_size(items) > (size_t)limit)
        json_array_remove(items, json_array_size(items) - 1);
    return json_pack("{so ss?}", key, items, "next", next);
}
