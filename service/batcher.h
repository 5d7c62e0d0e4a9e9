/* Lets concurrent callers share one statement and one commit. There is no timer: whoever finds the
 * statement idle sends all that has gathered meanwhile. */
#pragma once

#include "store/store.h"

/* The statement takes a JSON array (and with `with_bytes`, every caller's bytes end to end), and
 * gives one row for each element, in order. */
struct batcher *batcher_new(struct store *store, const struct embedded *statement, bool with_bytes);
void batcher_free(struct batcher *batcher);

struct batch_items {
    const char *json; /* Elements joined by commas, without brackets. */
    int count;
    const char *bytes;
    size_t byte_count;
};

/* Gives the caller's own rows, once they are committed. */
bool batcher_run(struct batcher *batcher, const struct batch_items *items, struct rows **out,
                 struct error *err);
