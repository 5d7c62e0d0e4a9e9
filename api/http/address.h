/* Addresses written as HOST:PORT, with an IPv6 host in brackets. */
#pragma once

#include "base/error.h"

/* Whether the host, with or without a port, is "localhost" or a loopback address. */
bool address_is_loopback(const char *address);
/* Returns a listening socket, and its HOST:PORT with the port that 0 stood for. */
bool address_listen(const char *address, int *fd, char **bound, struct error *err);
