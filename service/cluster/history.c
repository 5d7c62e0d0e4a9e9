#include "service/cluster/history.h"

#include "service/service.h"
#include "store/store.h"

#define MOST_STEPS 360

bool cluster_history_sample(struct service *service, struct store *store, struct error *err) {
    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    OWNED(drop_json) json_t *cluster = plan_cluster(view->plan);
    view_unlock(&view);
    json_object_del(cluster, "demand");
    OWNED(drop_memory) char *text = json_to_text(cluster);
    return store_query(store, sql_add_cluster_sample, NULL, err, TEXT(text),
                       INTEGER(HISTORY_PERIOD), INTEGER(HISTORY_KEPT));
}

bool cluster_history_read(struct service *service, int64_t span, struct buffer *out,
                          struct error *err) {
    if (span < HISTORY_PERIOD || span > HISTORY_KEPT)
        return fail_field(err, "last", "last must be from 10s to 7d, which is all that is kept.");
    int64_t step = ((span - 1) / (MOST_STEPS * HISTORY_PERIOD) + 1) * HISTORY_PERIOD;
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_read_cluster_samples, &rows, err, INTEGER(span),
                     INTEGER(step)))
        return false;
    buffer_add_text(out, rows_text(rows, 0, "item"));
    return true;
}
