#include "service/queues.h"

#include <string.h>

#include "store/store.h"

bool queues_lock(struct service *service, const char *name, const char *field, struct board **board,
                 const struct queue_settings **out, struct error *err) {
    *board = board_lock(service->board);
    if ((*out = board_find_queue(*board, name)))
        return true;
    /* Another server may have made it a moment ago. */
    board_unlock(board);
    board_sync(service->board, true);
    *board = board_lock(service->board);
    if ((*out = board_find_queue(*board, name)))
        return true;
    error_set_field(err, field, "There is no queue %.64s; GET /queues lists them.", name);
    err->kind = ERROR_NOT_FOUND;
    err->code = "queue_not_found";
    return false;
}

json_t *queues_queued_limits(const struct queue_settings *queue) {
    const struct {
        const char *scope;
        int64_t most;
    } limits[] = {
        {"queue", queue->limits.queued},
        {"owner", queue->owner_limits.queued},
        {"share_key", queue->share_key_limits.queued},
    };
    json_t *json = NULL;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (limits[i].most == NO_LIMIT)
            continue;
        json = json ? json : json_object();
        json_object_set_new(json, limits[i].scope, json_integer(limits[i].most));
    }
    return json;
}

json_t *queues_list(struct service *service, const char *after) {
    board_sync(service->board, true);
    OWNED(board_unlock) struct board *board = board_lock(service->board);
    const struct snapshot *snapshot = &board->view->snapshot;
    json_t *queues = json_array();
    for (size_t i = 0; i < snapshot->queue_count; i++)
        if (!after || strcmp(snapshot->queues[i].name, after) > 0)
            json_array_append_new(queues, json_deep_copy(snapshot->queues[i].json));
    return queues;
}

bool queues_show(struct service *service, const char *name, json_t **out, struct error *err) {
    board_sync(service->board, true);
    OWNED(board_unlock) struct board *board = NULL;
    const struct queue_settings *queue;
    if (!queues_lock(service, name, "", &board, &queue, err))
        return false;
    *out = json_deep_copy(queue->json);
    return true;
}

bool queues_put(struct service *service, const char *name, const json_t *body, json_t **out,
                struct error *err) {
    OWNED(queue_settings_clear) struct queue_settings settings = {0};
    if (!queue_settings_parse(name, body, &settings, err))
        return false;
    OWNED(drop_memory) char *text = json_to_text(settings.json);
    if (!store_query(service->requests, sql_put_queue, NULL, err, TEXT(name), TEXT(text)))
        return false;
    board_sync(service->board, false);
    *out = json_incref(settings.json);
    return true;
}

bool queues_delete(struct service *service, const char *name, struct error *err) {
    if (!store_query(service->requests, sql_delete_queue, NULL, err, TEXT(name)))
        return false;
    board_sync(service->board, false);
    return true;
}
