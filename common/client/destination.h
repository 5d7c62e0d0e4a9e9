/* Guards webhooks against SSRF. A user chooses the URL, and must not reach through us what only the
 * server can: its own machine, its private networks, a cloud's metadata. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"
#include "base/string_list.h"

/* False for every address that is not routed on the public internet, however it is wrapped. */
bool address_is_public(const struct sockaddr *address);

/* An allowed host is a name or an address alone; with a port or a scheme it would never match. */
bool destination_check_allowed(const struct strings *allowed_hosts, struct error *err);

struct destination {
    char *origin; /* "host:port" */
    bool allowed; /* Its host is named among the allowed ones, and may have any address. */
};

/* Refuses a malformed URL, and one whose host is plainly not public unless it is allowed. A name
 * can be judged only by the address that is dialled. */
bool destination_parse(const char *url, const struct strings *allowed_hosts,
                       struct destination *out, struct error *err);
void destination_clear(struct destination *destination);
