#include "worker/retirement.h"

#include "base/units.h"

static bool is_draining(const struct worker *worker, int64_t now) {
    int64_t drain_after = worker->node->options.drain_after;
    return drain_after && now - worker->started_at >= drain_after;
}

char *retirement_trouble(const struct worker *worker, int64_t now) {
    if (!is_draining(worker, now))
        return NULL;
    return xasprintf("The worker has run for %s (--drain-after), and leaves after its last job.",
                     format_duration(worker->node->options.drain_after).text);
}

bool retirement_is_due(const struct worker *worker, int64_t now) {
    int64_t patience = worker->node->options.leave_when_idle;
    return TAILQ_EMPTY(&worker->runs) &&
           (is_draining(worker, now) || (patience && now - worker->busy_at >= patience));
}
