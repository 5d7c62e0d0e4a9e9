/* What a refusal means. For this folder only. */
#pragma once

#include "client/client.h"

/* True for a reply that answers the request. Otherwise the error is the server's problem, or says
 * what to make of a reply that came from something else at `url`, such as a proxy. */
bool reply_check(const struct client_reply *reply, const char *url, struct error *err);
