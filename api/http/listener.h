/* The HTTP server: one event thread, which never blocks, and the pools' pools behind it. */
#pragma once

#include "api/http/route.h"

struct listener;

/* Takes the port, but serves nothing yet. */
bool listener_open(const struct listener_options *options, struct listener **out,
                   struct error *err);
bool listener_start(struct listener *listener, struct service *service, const struct api *api,
                    struct error *err);
const char *listener_url(const struct listener *listener);
/* Call it about once a second: it closes the connections of clients that are too slow, and watches
 * the certificate's expiry. */
void listener_sweep(struct listener *listener);
/* Reads the certificate and its key again, for new connections. The log says how that went. */
void listener_reload(struct listener *listener);
/* Answers or cuts whatever is parked, lets requests in progress finish, and frees it. */
void listener_close(struct listener *listener);
