#include "service/scheduler/view.h"

#include "base/clock.h"
#include "base/text.h"
#include "service/service.h"

struct scheduler_view *view_lock(struct service *service) {
    pthread_mutex_lock(&service->view_mutex);
    return service->view;
}

void view_unlock(struct scheduler_view **view) {
    if (*view)
        pthread_mutex_unlock(TAKE(*view)->mutex);
}

const struct queue_settings *view_find_queue(const struct scheduler_view *view, const char *name) {
    const struct snapshot *snapshot = &view->snapshot;
    for (size_t i = 0; i < snapshot->queue_count; i++)
        if (text_equal(snapshot->queues[i].name, name))
            return &snapshot->queues[i];
    return NULL;
}

int64_t view_lag(const struct scheduler_view *view) {
    return clock_monotonic() - view->up_to_date_at;
}
