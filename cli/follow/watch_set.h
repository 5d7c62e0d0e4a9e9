/* Watching several jobs through one connection, however many there are: a long poll on the first
 * that has not ended, and between polls a quick poll of the others. */
#pragma once

#include "cli/follow/watch.h"

struct watch_set {
    struct watch *watches;
    size_t count, left;
    int64_t give_up_at; /* On the monotonic clock; 0: never. */
    /* A job that has ended is not polled again, so this sees each end once. */
    bool (*after_poll)(void *context, struct watch *watch, struct error *err);
    void *context;

    size_t turn; /* Where the next round of polls starts. */
    int64_t polled_at;
};

/* Until none is left, or it is time to give up. */
bool watch_set_run(struct watch_set *set, struct error *err);
void watch_set_clear(struct watch_set *set);
