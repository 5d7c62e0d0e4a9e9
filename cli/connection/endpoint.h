/* Choosing the server and the token, and the files that remember them. */
#pragma once

#include "cli/cli.h"

/* --url, else $JOBSUBMIT_URL, else the `up` in $JOBSUBMIT_DIR, else what `login` saved, else the
 * local `up`. A saved token goes only to the server that it was saved for. */
bool endpoint_find(const struct connection_options *options, struct endpoint *out,
                   struct error *err);
/* Adds the token and the CA file that flags or variables name, over any that it has. */
bool endpoint_add_given(const struct connection_options *options, struct endpoint *endpoint,
                        struct error *err);
/* Of the `up` that serves from `dir`; false if none does, or it is another user's. */
bool endpoint_of_dir(const char *dir, struct endpoint *out);
bool endpoint_save(const struct endpoint *endpoint, const char *path, struct error *err);
struct client *endpoint_connect(const struct endpoint *endpoint);
void endpoint_clear(struct endpoint *endpoint);

#define ENDPOINT_FILE "endpoint.json" /* In the folder of an `up`, for as long as it serves. */
char *login_path(void);
/* The link to the folder of the latest `up --dir`, through which other commands find it. */
char *latest_up_link(void);
/* The folder of `up` and `down`: `flag`, else $JOBSUBMIT_DIR, else the default. */
char *service_folder(const char *flag);
