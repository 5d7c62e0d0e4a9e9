#include "api/paging.h"

bool paging_limit(const struct request *request, int64_t *out, struct error *err) {
    *out = 100;
    return request_integer(request, "limit", 1, 1000, out, err);
}

json_t *paging_by_name(const char *key, json_t *items, int64_t limit) {
    const char *next = NULL;
    if (json_array_size(items) > (size_t)limit)
        next = json_get_text(json_array_get(items, (size_t)limit - 1), "name");
    while (json_array_size(items) > (size_t)limit)
        json_array_remove(items, json_array_size(items) - 1);
    return json_pack("{so ss?}", key, items, "next", next);
}
