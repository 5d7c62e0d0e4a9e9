#include "api/http/access_log.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "service/metrics.h"

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/=+"
#define MAX_LOGGED_PATH 300

void access_begin(struct access *access, const struct request *request, const char *method,
                  const char *path) {
    clock_gettime(CLOCK_MONOTONIC, &access->began);
    access->method = xstrndup(method, 16);
    access->path = xstrndup(path, MAX_LOGGED_PATH);
    const char *given = request_header(request, "X-Request-Id");
    size_t size = given ? strspn(given, ID_CHARACTERS) : 0;
    if (size > 0 && size <= MAX_REQUEST_ID && !given[size]) {
        text_copy(access->id, sizeof access->id, given);
        return;
    }
    uint64_t random;
    random_bytes(&random, sizeof random);
    hex_encode(access->id, &random, sizeof random);
}

static double seconds_since(const struct timespec *then) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - then->tv_sec) + (double)(now.tv_nsec - then->tv_nsec) / 1e9;
}

/* Heartbeats and health checks would drown all else. */
static bool is_routine(const struct route *route) {
    return route && (route->roles == NO_TOKEN || route->roles & ROLE_WORKER);
}

/* Only our own faults are told in full: a refusal's detail may quote what the caller sent. */
static void add_problem(json_t *fields, const struct response *response) {
    if (!text_equal(response->content_type, "application/problem+json"))
        return;
    OWNED(drop_json)
    json_t *problem = json_loadb(response->body.data, response->body.size, 0, NULL);
    json_object_set(fields, "code", json_object_get(problem, "code"));
    if (response->status == 500)
        json_object_set(fields, "detail", json_object_get(problem, "detail"));
}

void access_end(struct access *access, const struct request *request, const struct route *route,
                const struct response *response, bool quiet) {
    double seconds = seconds_since(&access->began);
    int status = response->status;
    if (status)
        metrics_note_request(request->service->metrics, route ? route->method : "",
                             route ? route->path : "", status,
                             request->repeated || response->stream.next ? -1 : seconds);
    if (is_routine(route) ? status >= 400 && status != 503 : !quiet || status >= 400) {
        OWNED(drop_json)
        json_t *fields =
            json_pack("{ss so so si sf ss*}", "request_id", access->id, "method",
                      json_text(access->method), "path", json_text(access->path), "status", status,
                      "seconds", (double)(int64_t)(seconds * 1e6) / 1e6, "owner",
                      *request->caller.owner ? request->caller.owner : NULL);
        add_problem(fields, response);
        log_fields("request", fields);
    }
    free(access->method);
    free(access->path);
}
