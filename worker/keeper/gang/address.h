/* A node's IP address, of either family. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    char text[INET6_ADDRSTRLEN];
};

/* Of a name's addresses, it prefers one that is not loopback, and then IPv4. */
bool address_resolve(const char *host, int port, struct address *out, struct error *err);
/* The near end of a socket. */
bool address_of_socket(int fd, struct address *out);
int address_port(const struct address *address);
socklen_t address_size(const struct address *address);
bool address_is_loopback(const struct address *address);
/* The name of the interface that has it, or NULL. */
char *address_interface(const struct address *address);
