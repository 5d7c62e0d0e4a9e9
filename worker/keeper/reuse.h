/* A keeper whose run was short and plain waits a moment for another, since forking and ending one
 * costs as much as such a job itself. */
#pragma once

#include "protocol/launch.h"

#define MOST_FREE_KEEPERS 64

/* The waiting process's side. */
struct free_keepers {
    int offers, offering;            /* Its end of a socket, and the end that all keepers share. */
    int channels[MOST_FREE_KEEPERS]; /* One to each; closing it lets the keeper go. */
    size_t count;
};

bool reuse_open(struct free_keepers *keepers);
void reuse_take_offers(struct free_keepers *keepers);
/* False if none is free, or still there. */
bool reuse_hand_over(struct free_keepers *keepers, struct launch launch);
void reuse_dismiss_all(struct free_keepers *keepers);

/* A keeper's side: false if it is to end instead. `signals` is its signalfd. */
bool reuse_await_launch(int offering, int signals, struct launch *out);
