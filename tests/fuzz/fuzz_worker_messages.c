/* A worker's report with its log chunks, and its inventory. */
#include "fuzz.h"
#include "job/inventory.h"
#include "service/workers/reports.h"

/* The database cuts the chunks apart by these sizes. */
static void try_as_report(const char *data, size_t size) {
    struct error err;
    OWNED(reports_clear) struct reports reports = {0};
    if (!reports_parse(data, size, MIB, &reports, &err))
        return;
    int64_t claimed = 0;
    for (size_t i = 0; i < json_array_size(reports.items); i++)
        claimed += json_get_integer(json_array_get(reports.items, i), "log_size");
    REQUIRE(claimed == (int64_t)reports.chunks_size);
}

/* The scheduler parses a stored inventory again, and stops if it cannot. */
static void try_as_inventory(const char *data, size_t size) {
    struct error err;
    OWNED(drop_json) json_t *json = NULL;
    OWNED(inventory_clear) struct inventory inventory = {0}, again = {0};
    if (!json_parse(data, size, &json, &err) || !inventory_from_json(json, &inventory, &err))
        return;
    OWNED(drop_json) json_t *stored = inventory_to_json(&inventory);
    REQUIRE(inventory.gpu_count <= MAX_NODE_GPUS && inventory_from_json(stored, &again, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_as_report((const char *)data, size);
    try_as_inventory((const char *)data, size);
    return 0;
}
