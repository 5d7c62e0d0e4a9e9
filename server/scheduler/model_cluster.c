/* The model's nodes and queues. */
#include "base/text.h"
#include "server/scheduler/model.h"
#include "service/jobs/ids.h"

static void free_details(void *memory) {
    struct node_details *details = memory;
    if (!details)
        return;
    free(details->name);
    free(details->address);
    free(details->version);
    inventory_clear(&details->inventory);
    free(details);
}

static void free_node(void *memory) {
    struct model_node *node = memory;
    free_details(node->details);
    free(node->trouble);
    free(node);
}

static void free_queues(void *memory) {
    struct queue_set *queues = memory;
    for (size_t i = 0; i < queues->count; i++)
        queue_settings_clear(&queues->items[i]);
    free(queues->items);
    free(queues->source);
    free(queues);
}

static bool take_details(struct model *model, const struct rows *rows, int row, struct error *err) {
    struct inventory inventory = {0};
    OWNED(drop_json) json_t *json = json_loads(rows_text(rows, row, "inventory"), 0, NULL);
    if (!inventory_from_json(json, &inventory, err))
        return false;
    int64_t key = rows_integer(rows, row, "key");
    struct model_node *node = keyed_find(&model->nodes, key);
    if (!node) {
        node = xcalloc(1, sizeof *node);
        node->key = key;
        keyed_insert(&model->nodes, node);
    }
    model_retire(model, node->details, free_details);
    node->details = xcalloc(1, sizeof *node->details);
    *node->details = (struct node_details){
        rows_integer(rows, row, "revision"),
        xstrdup(rows_text(rows, row, "name")),
        xstrdup(rows_text(rows, row, "address")),
        xstrdup(rows_text(rows, row, "version")),
        inventory,
    };
    return true;
}

/* Of the nodes that are new, or have joined again. */
static bool load_details(struct model *model, const struct rows *nodes, struct error *err) {
    OWNED(drop_memory) int64_t *keys = NULL;
    size_t count = 0;
    for (int row = 0; row < rows_count(nodes); row++) {
        int64_t key = rows_integer(nodes, row, "key");
        const struct model_node *node = keyed_find(&model->nodes, key);
        if (!node || node->details->revision != rows_integer(nodes, row, "revision"))
            *APPEND(keys, count) = key;
    }
    if (count == 0)
        return true;
    OWNED(buffer_clear) struct buffer list = {0};
    buffer_add_keys(&list, keys, count);
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(model->store, sql_load_node_details, &rows, err, TEXT(list.data)))
        return false;
    for (int row = 0; row < rows_count(rows); row++)
        if (!take_details(model, rows, row, err))
            return false;
    return true;
}

static void take_state(struct model *model, struct model_node *node, const struct rows *rows,
                       int row) {
    node->draining = rows_bool(rows, row, "draining");
    node->departed = rows_bool(rows, row, "departed");
    int64_t seen_at = rows_integer(rows, row, "seen_at");
    if (seen_at != node->seen_at)
        node->silence = 0;
    node->seen_at = seen_at;
    node->vitals = (struct node_vitals){.has_free_disk = !rows_is_null(rows, row, "free_disk"),
                                        .has_clock = !rows_is_null(rows, row, "clock_ahead"),
                                        .free_disk = rows_integer(rows, row, "free_disk"),
                                        .clock_ahead = rows_integer(rows, row, "clock_ahead")};
    const char *trouble = rows_text(rows, row, "trouble");
    if (!text_equal(trouble, node->trouble)) {
        model_retire(model, node->trouble, free);
        node->trouble = xstrdup(trouble);
    }
}

static bool load_nodes(struct model *model, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query_plain(model->store, sql_load_nodes, &rows, err) ||
        !load_details(model, rows, err))
        return false;
    /* Both are in the order of their keys. */
    int row = 0;
    for (size_t i = 0; i < model->nodes.count;) {
        struct model_node *node = model->nodes.items[i];
        while (row < rows_count(rows) && rows_integer(rows, row, "key") < node->key)
            row++;
        if (rows_integer(rows, row, "key") == node->key) {
            take_state(model, node, rows, row);
            i++;
        } else {
            model_retire(model, keyed_remove(&model->nodes, node->key), free_node);
        }
    }
    return true;
}

static bool load_queues(struct model *model, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query_plain(model->store, sql_load_queues, &rows, err))
        return false;
    OWNED(buffer_clear) struct buffer source = {0};
    for (int row = 0; row < rows_count(rows); row++)
        buffer_printf(&source, "%s %s\n", rows_text(rows, row, "name"),
                      rows_text(rows, row, "settings"));
    if (model->queues && text_equal(model->queues->source, buffer_text(&source)))
        return true;

    struct queue_set *queues = xcalloc(1, sizeof *queues);
    queues->source = buffer_take(&source);
    for (int row = 0; row < rows_count(rows); row++) {
        OWNED(drop_json) json_t *json = json_loads(rows_text(rows, row, "settings"), 0, NULL);
        if (!queue_settings_parse(rows_text(rows, row, "name"), json,
                                  APPEND(queues->items, queues->count), err)) {
            free_queues(queues);
            return false;
        }
    }
    model_retire(model, model->queues, free_queues);
    model->queues = queues;
    return true;
}

bool model_load_cluster(struct model *model, struct error *err) {
    return load_nodes(model, err) && load_queues(model, err);
}

void model_clear_cluster(struct model *model) {
    keyed_clear(&model->nodes, free_node);
    model_retire(model, TAKE(model->queues), free_queues);
}
