/* Every request gets an id, which its reply carries; once it is over it is logged and counted. */
#pragma once

#include <time.h>

#include "api/http/route.h"

#define MAX_REQUEST_ID 128

struct access {
    char id[MAX_REQUEST_ID + 1];
    char *method, *path;
    struct timespec began;
};

/* The id is the client's own X-Request-Id, if that is harmless. */
void access_begin(struct access *access, const struct request *request, const char *method,
                  const char *path);
/* `route` may be NULL, and the status 0 if the client left first. With `quiet`, only requests that
 * failed are logged. */
void access_end(struct access *access, const struct request *request, const struct route *route,
                const struct response *response, bool quiet);
