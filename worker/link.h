/* One thread's way to the servers. All threads use the same server, so when one of them finds it
 * dead or frozen, the others leave it too without waiting for their own time-outs. */
#pragma once

#include "client/client.h"
#include "worker/worker.h"

struct link {
    struct worker *worker;
    struct client **clients; /* One for each URL. */
    size_t server;           /* Of the latest request. */
    bool hurried;            /* Give up soon even on the only server. */
    int failures;            /* In a row. */
    char complaint[sizeof((struct error){0}).message];

    /* Optional: a request is given up, as CLIENT_ABANDONED, once *watched differs from `seen`. */
    const atomic_int *watched;
    int seen;
};

void link_open(struct link *link, struct worker *worker);
/* From any thread: fails the request in flight, and all later ones. */
void link_abort(struct link *link);
void link_close(struct link *link);
const char *link_url(const struct link *link);

/* What every request after joining starts with. With the lock. */
json_t *link_envelope(const struct worker *worker);
/* `wait` is how long the server may rightly keep silent. `reply` may be NULL. */
bool link_post(struct link *link, const char *path, const json_t *json, int64_t wait,
               json_t **reply, struct error *err);
bool link_post_bytes(struct link *link, const char *path, const struct buffer *body, int64_t wait,
                     json_t **reply, struct error *err);
/* After a failure: logs it unless it repeats, and pauses once every server has been tried. */
void link_back_off(struct link *link, const struct error *err);
