/* One thread's connection to the servers, with failover. All threads use the same server, so when
 * one finds it dead or frozen, the others switch too without waiting for their own timeouts. */
#pragma once

#include "client/client.h"
#include "worker/worker.h"

struct connection {
    struct worker *worker;
    struct client **clients; /* One for each URL. */
    size_t server;           /* Of the latest request. */
    bool fails_fast;         /* Use the short timeout even with a single server. */
    int reloads;             /* The worker's, when the token was last read. */
    int failures;            /* In a row. */
    char last_error[sizeof((struct error){0}).message];

    /* Optional: a request is aborted, as CLIENT_ABANDONED, once *watched differs from `seen`. */
    const atomic_int *watched;
    int seen;
};

void connection_open(struct connection *connection, struct worker *worker);
/* From any thread: fails the request in flight, and all later ones. */
void connection_abort(struct connection *connection);
void connection_close(struct connection *connection);
const char *connection_url(const struct connection *connection);

/* What every request after joining starts with. With the lock. */
json_t *connection_envelope(const struct worker *worker);
/* `wait` is how long the server may hold the request. `reply` may be NULL. */
bool connection_post(struct connection *connection, const char *path, const json_t *json,
                     int64_t wait, json_t **reply, struct error *err);
bool connection_post_bytes(struct connection *connection, const char *path,
                           const struct buffer *body, int64_t wait, json_t **reply,
                           struct error *err);
/* After a failure: logs it unless it repeats, and pauses once every server has been tried. */
void connection_back_off(struct connection *connection, const struct error *err);
