#include "api/http/access_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "service/cluster/metrics.h"

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/=+"
#define MAX_LOGGED_PATH 300
#define MILLION 1000000

/* Drawn many at a time, to spare each request a system call. */
static uint64_t next_random(void) {
    static _Thread_local uint64_t stock[32];
    static _Thread_local size_t left;
    if (left == 0) {
        random_bytes(stock, sizeof stock);
        left = COUNT_OF(stock);
    }
    return stock[--left];
}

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
    uint64_t random = next_random();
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

static json_t *problem_of(const struct response *response) {
    return text_equal(response->content_type, "application/problem+json")
               ? json_loadb(response->body.data, response->body.size, 0, NULL)
               : NULL;
}

static void log_request(const struct access *access, const char *owner,
                        const struct response *response, int64_t microseconds) {
    OWNED(drop_json) json_t *problem = problem_of(response);
    struct short_text status, seconds;
    snprintf(status.text, sizeof status.text, "%d", response->status);
    snprintf(seconds.text, sizeof seconds.text, "%" PRId64 ".%06" PRId64, microseconds / MILLION,
             microseconds % MILLION);
    const struct log_field fields[] = {
        {"request_id", .text = access->id},
        {"method", .text = access->method},
        {"path", .text = access->path},
        {"status", .number = status.text},
        {"seconds", .number = seconds.text},
        {"owner", .text = *owner ? owner : NULL},
        {"code", .text = json_get_text(problem, "code")},
        /* Only our own faults are told in full: a refusal's may quote what the caller sent. */
        {"detail", .text = response->status == 500 ? json_get_text(problem, "detail") : NULL},
        {0}};
    log_fields("request", fields);
}

void access_end(struct access *access, const struct request *request, const struct route *route,
                const struct response *response, bool quiet) {
    double seconds = seconds_since(&access->began);
    int status = response->status;
    if (status)
        metrics_note_request(request->service->metrics, route ? route->method : "",
                             route ? route->path : "", status,
                             request->repeated || response->stream.next ? -1 : seconds);
    if (is_routine(route) ? status >= 400 && status != 503 : !quiet || status >= 400)
        log_request(access, request->caller.owner, response, (int64_t)(seconds * MILLION));
    free(access->method);
    free(access->path);
}
