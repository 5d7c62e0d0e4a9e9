#include "service/cluster/history.h"

#include "service/service.h"
#include "store/cluster.h"
#include "store/store.h"

#define MOST_STEPS 360

bool cluster_history_sample(struct service *service, struct store *store, struct error *err) {
    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    OWNED(drop_json) json_t *cluster = plan_cluster(view->plan);
    view_unlock(&view);
    json_object_del(cluster, "demand");
    return store_add_cluster_sample(store, cluster, HISTORY_PERIOD, HISTORY_KEPT, err);
}

bool cluster_history_read(struct service *service, int64_t span, struct buffer *out,
                          struct error *err) {
    if (span < HISTORY_PERIOD || span > HISTORY_KEPT)
        return fail_field(err, "last", "last must be from 10s to 7d, which is all that is kept.");
    int64_t step = ((span - 1) / (MOST_STEPS * HISTORY_PERIOD) + 1) * HISTORY_PERIOD;
    OWNED(drop_memory) char *samples = NULL;
    if (!store_read_cluster_samples(service->requests, span, step, &samples, err))
        return false;
    buffer_add_text(out, samples);
    return true;
}
