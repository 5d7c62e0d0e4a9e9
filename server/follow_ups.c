#include "server/follow_ups.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/loop.h"
#include "store/jobs.h"

#define PERIOD SECOND
#define PAUSE_WHILE_LOCKED 20

struct follow_ups {
    struct store *store;
    struct loop *loop;
    int64_t
        cause; /* Causes take turns, so that neither a large nor a failing one holds up others. */
};

static int64_t step(void *context) {
    struct follow_ups *follow_ups = context;
    struct error err;
    bool progressed;
    if (!store_next_follow_up_cause(follow_ups->store, follow_ups->cause, &follow_ups->cause,
                                    &err) ||
        !follow_ups->cause)
        return clock_monotonic() + PERIOD;
    if (!store_resume_follow_ups(follow_ups->store, follow_ups->cause, &progressed, &err)) {
        log_error("Dependents, trials and descendants cannot be settled. %s", err.message);
        return clock_monotonic() + PERIOD;
    }
    /* A sleep, since postponing the work again has just announced it, and would wake the loop. */
    if (!progressed)
        clock_sleep(PAUSE_WHILE_LOCKED);
    return 0;
}

struct follow_ups *follow_ups_start(struct service *service) {
    struct follow_ups *follow_ups = xcalloc(1, sizeof *follow_ups);
    follow_ups->store = service_new_store(service, 1);
    follow_ups->loop =
        loop_start(service->wakeups, (struct topic){TOPIC_FOLLOW_UPS, 0}, step, follow_ups);
    return follow_ups;
}

void follow_ups_stop(struct follow_ups *follow_ups) {
    loop_stop(follow_ups->loop);
    store_free(follow_ups->store);
    free(follow_ups);
}
