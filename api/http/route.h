/* Which handler serves a request, and who may ask. */
#pragma once

#include "api/http/request.h"
#include "api/http/response.h"

/* Each pool has threads of its own, so that one kind of work cannot hold up another. */
enum pool_id {
    POOL_USERS,
    POOL_WORKERS,
    POOL_STREAMS,
    POOL_UPLOADS,
    /* One thread each, which takes all that have gathered: see route_gatherer. */
    POOL_SUBMISSIONS,
    POOL_POLLS,
    POOL_COUNT,
    POOL_NONE, /* On the event thread: for what needs neither a token nor the database. */
};

/* Fails with the error that becomes the problem. */
typedef bool route_handler(struct request *request, struct response *response, struct error *err);

/* For the busiest routes, where a thread and a statement for each request would be most of the
 * cost. It does in one statement what the handlers of these authorised requests would each ask of
 * the database, and leaves it in their `ahead`. Those handlers must then not block. A request that
 * it passes over is served in POOL_USERS, as is one that has parked. */
typedef void route_gatherer(struct request **requests, size_t count);

#define NO_TOKEN 0

/* A table ends with a row whose method is NULL. */
struct route {
    const char *method, *path; /* One segment may be a {parameter}, and its rest {path}. */
    route_handler *handler;
    unsigned roles; /* Of enum role, or NO_TOKEN. */
    enum pool_id pool;
    enum body_kind body;
    const char *query; /* Its parameters, between spaces; one that ends in "." is a prefix. */
};

struct api {
    const struct route *routes;
    route_gatherer *gatherers[POOL_COUNT];
};

/* HEAD is served as GET where it has no route of its own. Sets the request's `subject` and `file`.
 * A 405 fills `allowed`. */
bool route_find(const struct route *routes, const char *method, const char *path,
                const struct route **out, struct request *request, struct buffer *allowed,
                struct error *err);
/* Such a token costs a query of its own at every request. */
bool route_has_job_token(const struct request *request);
/* Sets request->caller. It may ask the database. */
bool route_authorise(const struct route *route, struct request *request, struct error *err);
