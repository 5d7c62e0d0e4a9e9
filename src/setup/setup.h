/* What the parts of jobsubmit-setup share: the worker's request, and the way to the server. */
#pragma once

#include "client/client.h"

struct setup {
    const json_t *request; /* docs/worker-protocol.md */
    const json_t *runtime_env;
    char *work_dir, *scratch_dir, *cache_dir; /* With no link in them. */
    struct client *client;
};

/* Calls `attempt` until the server answers, with a note in the log meanwhile. Only setup_timeout or
 * a cancel ends the wait. */
bool setup_retry(bool (*attempt)(void *context, struct error *err), void *context,
                 struct error *err);
/* As environment_request's agree_on_lock, for a `struct setup`. */
bool setup_agree_on_lock(void *setup, const char *key, const json_t *proposal, json_t **lock,
                         struct error *err);

/* Opens a package, from the cache or the server. */
bool setup_open_package(const struct setup *setup, const char *id, int *fd, struct error *err);

/* Unpacks the working dir, and gives the folder where the job starts. */
bool setup_working_dir(const struct setup *setup, char **folder, struct error *err);
/* Unpacks py_modules, and adds the folders from which Python imports them. */
bool setup_py_modules(const struct setup *setup, struct strings *folders, struct error *err);

/* Does all that the request asks, and gives the result, which may hold a failure. */
json_t *setup_run(const json_t *request);
