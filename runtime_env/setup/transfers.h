/* Moves many files between node and server, several at a time: a small file's time goes to the
 * round trip and the commit. */
#pragma once

#include "setup/setup.h"

struct transfers {
    const struct server_access *server;
    size_t count;
    /* Called from several threads, each with a client of its own. */
    bool (*move)(struct client *client, size_t index, void *context, struct error *err);
    void *context;
};

/* Starts them in order, and none after one has failed. */
bool transfers_run(const struct transfers *transfers, struct error *err);
