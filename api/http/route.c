#include "api/http/route.h"

#include <string.h>

#include "api/http/address.h"
#include "base/text.h"

struct span {
    const char *start;
    size_t size;
};

static bool path_matches(const char *pattern, const char *path, struct span *subject,
                         struct span *file) {
    while (*pattern) {
        if (text_equal(pattern, "{path}")) {
            *file = (struct span){path, strlen(path)};
            return file->size > 0;
        }
        if (*pattern == '{') {
            *subject = (struct span){path, strcspn(path, "/")};
            if (subject->size == 0)
                return false;
            path += subject->size;
            pattern = strchr(pattern, '}') + 1;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*path;
}

static bool decode_span(struct span span, char **out, struct error *err) {
    return !span.start || url_decode(span.start, span.size, out, err);
}

bool route_find(const struct route *routes, const char *method, const char *path,
                const struct route **out, struct request *request, struct buffer *allowed,
                struct error *err) {
    const char *fallback = text_equal(method, "HEAD") ? "GET" : method;
    const char *pattern = NULL; /* The first that fits owns the path: "batch" is no job's id. */
    for (const struct route *route = routes; route->method; route++) {
        struct span subject = {0}, file = {0};
        if ((pattern && !text_equal(pattern, route->path)) ||
            !path_matches(route->path, path, &subject, &file))
            continue;
        pattern = route->path;
        if (text_equal(route->method, method) || text_equal(route->method, fallback)) {
            *out = route;
            return decode_span(subject, &request->subject, err) &&
                   decode_span(file, &request->file, err);
        }
        buffer_printf(allowed, "%s%s", allowed->size ? ", " : "", route->method);
    }
    if (allowed->size == 0) {
        error_set(err, ERROR_NOT_FOUND, "There is no route %.100s; /openapi.yaml lists them.",
                  path);
        err->code = "route_not_found";
        return false;
    }
    error_set(err, ERROR_INVALID, "%.100s takes %s, not %.20s.", path, allowed->data, method);
    err->code = "method_not_allowed";
    return false;
}

/* Without tokens, any web page could have a browser submit a job: by a cross-site request, which
 * shows in Origin, or under a name of its own that resolves to loopback, which shows in Host. */
static bool check_same_machine(const struct request *request, struct error *err) {
    const char *host = request_header(request, "Host"), *origin = request_header(request, "Origin");
    if (host && !address_is_loopback(host))
        return fail(err, ERROR_FORBIDDEN,
                    "With --no-auth, the server answers only as localhost, 127.0.0.1 or [::1].");
    const char *origin_host = origin ? strstr(origin, "://") : NULL;
    if (origin && !(origin_host && text_equal(origin_host + 3, host)))
        return fail(err, ERROR_FORBIDDEN, "With --no-auth, other sites' pages may not call it.");
    return true;
}

static const char *bearer_token(const struct request *request) {
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, "Authorization");
    if (!header) /* As KubeRay sends it. */
        header = request_header(request, "X-Ray-Authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    header += strlen(scheme);
    return header + strspn(header, " ");
}

bool route_has_job_token(const struct request *request) {
    return auth_is_job_token(bearer_token(request));
}

bool route_authorise(const struct route *route, struct request *request, struct error *err) {
    if (route->roles == NO_TOKEN)
        return true;
    if ((request->service->options.no_auth && !check_same_machine(request, err)) ||
        !auth_identify(request->service, bearer_token(request), &request->caller, err))
        return false;
    return (request->caller.role & route->roles) ||
           fail(err, ERROR_FORBIDDEN, "A token of role %s may not use %s %s.",
                role_name(request->caller.role), route->method, route->path);
}
