#include "cli/follow/watch_set.h"

#include "base/clock.h"

#define POLL_INTERVAL SECOND
#define POLLS_AT_A_TIME 50

static bool poll_one(struct watch_set *set, struct watch *watch, int64_t wait, struct error *err) {
    watch->reporter.owns_status_line = wait > 0;
    if (!watch_once(watch, wait, err))
        return false;
    set->left -= watch_is_over(watch);
    return set->after_poll(set->context, watch, err);
}

static bool poll_others(struct watch_set *set, size_t most, struct error *err) {
    for (size_t passed = 0; most > 0 && passed < set->count; passed++) {
        struct watch *watch = &set->watches[set->turn++ % set->count];
        if (watch_is_over(watch))
            continue;
        if (!poll_one(set, watch, 0, err))
            return false;
        most--;
    }
    set->polled_at = clock_monotonic();
    return true;
}

bool watch_set_run(struct watch_set *set, struct error *err) {
    for (struct watch *first = set->watches; set->left > 0;) {
        while (watch_is_over(first))
            first++;
        int64_t wait = set->left > 1 ? POLL_INTERVAL : LONG_POLL;
        if (set->give_up_at)
            wait = min_i64(wait, set->give_up_at - clock_monotonic());
        if (wait <= 0)
            return poll_others(set, SIZE_MAX, err);
        if (!poll_one(set, first, wait, err))
            return false;
        if (set->left > 1 && clock_monotonic() - set->polled_at >= POLL_INTERVAL &&
            !poll_others(set, POLLS_AT_A_TIME, err))
            return false;
    }
    return true;
}

void watch_set_clear(struct watch_set *set) {
    for (size_t i = 0; i < set->count; i++)
        watch_clear(&set->watches[i]);
    free(set->watches);
}
