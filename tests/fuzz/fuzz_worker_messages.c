/* A worker's report with its log chunks, and its inventory. */
#include "fuzz.h"
#include "job/inventory.h"
#include "protocol/report.h"

/* The database cuts the chunks apart by these sizes. */
static void try_as_report(const char *data, size_t size) {
    struct error err;
    OWNED(report_request_clear) struct report_request request = {0};
    if (!report_request_decode(data, size, &request, &err))
        return;
    int64_t claimed = 0;
    for (size_t i = 0; i < request.reports.count; i++)
        claimed += request.reports.items[i].log ? request.reports.items[i].log->size : 0;
    REQUIRE(claimed == (int64_t)request.chunks_size);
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
