#include "server/scheduler/lease.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/loop.h"
#include "store/scheduling.h"

#define PERIOD 400
#define LENGTH (3 * SECOND)
/* Longer than the database may take over a statement. */
#define LONGEST_PASS MINUTE

struct lease {
    struct service *service;
    struct store *store;
    struct loop *loop;
    _Atomic int64_t term, asked_at;
    int64_t next_step;
    bool failing;
};

static void set_term(struct lease *lease, int64_t term) {
    int64_t before = atomic_exchange(&lease->term, term);
    if (term && !before)
        log_info("This server schedules now.");
    else if (!term && before)
        log_info("Another server schedules now.");
    lease->service->leading = term != 0;
    if (term != before)
        inbox_replan(lease->service->inbox);
}

/* After a failure the term stays: every write checks it anyway. */
static int64_t step(void *context) {
    struct lease *lease = context;
    int64_t now = clock_monotonic(), term;
    if (now < lease->next_step)
        return lease->next_step;
    struct error err;
    if (now - lease->asked_at > LONGEST_PASS)
        set_term(lease, 0);
    else if (!(lease->failing = !store_keep_lease(lease->store, lease->term, LENGTH, &term, &err)))
        set_term(lease, term);
    return lease->next_step = now + PERIOD;
}

struct lease *lease_start(struct service *service) {
    struct lease *lease = xcalloc(1, sizeof *lease);
    *lease = (struct lease){service, service_new_store(service, 1), .asked_at = clock_monotonic()};
    step(lease);
    lease->loop = loop_start(service->wakeups, (struct topic){0}, step, lease);
    return lease;
}

int64_t lease_term(struct lease *lease) {
    lease->asked_at = clock_monotonic();
    return lease->term;
}

void lease_stop(struct lease *lease) {
    loop_stop(lease->loop);
    struct error ignored;
    if (lease->term && !lease->failing)
        store_release_lease(lease->store, lease->term, &ignored);
    store_free(lease->store);
    free(lease);
}
