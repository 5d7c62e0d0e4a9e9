#include "worker/node/auto_exit.h"

#include "base/units.h"

static bool is_draining(const struct worker *worker, int64_t now) {
    int64_t drain_after = worker->node->options.drain_after;
    return drain_after && now - worker->started_at >= drain_after;
}

char *auto_exit_problem(const struct worker *worker, int64_t now) {
    if (!is_draining(worker, now))
        return NULL;
    return xasprintf("The worker has run for %s (--drain-after), and leaves after its last job.",
                     format_duration(worker->node->options.drain_after).text);
}

bool auto_exit_is_due(const struct worker *worker, int64_t now) {
    int64_t idle_limit = worker->node->options.leave_when_idle;
    return TAILQ_EMPTY(&worker->runs) &&
           (is_draining(worker, now) || (idle_limit && now - worker->busy_at >= idle_limit));
}
