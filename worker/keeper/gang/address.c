#include "keeper/gang/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <string.h>

#include "base/text.h"

static bool is_v4(const struct address *address) {
    return address->any.sa_family == AF_INET;
}

static bool take(const struct sockaddr *raw, struct address *out) {
    if (!raw || (raw->sa_family != AF_INET && raw->sa_family != AF_INET6))
        return false;
    *out = (struct address){.any.sa_family = raw->sa_family};
    memcpy(&out->v6, raw, address_size(out));
    const void *bytes = is_v4(out) ? (void *)&out->v4.sin_addr : (void *)&out->v6.sin6_addr;
    return inet_ntop(raw->sa_family, bytes, out->text, sizeof out->text) != NULL;
}

static int preference_of(const struct address *address) {
    return (address_is_loopback(address) ? 1 : 3) + is_v4(address);
}

bool address_resolve(const char *host, int port, struct address *out, struct error *err) {
    OWNED(drop_memory) char *service = xasprintf("%d", port);
    struct addrinfo *all = NULL;
    int failure = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &all);
    if (failure)
        return fail(err, ERROR_UNAVAILABLE, "The address '%.200s' cannot be looked up: %s.", host,
                    gai_strerror(failure));
    int best = 0;
    for (const struct addrinfo *one = all; one; one = one->ai_next) {
        struct address found;
        if (take(one->ai_addr, &found) && preference_of(&found) > best) {
            best = preference_of(&found);
            *out = found;
        }
    }
    freeaddrinfo(all);
    return best || fail(err, ERROR_UNAVAILABLE, "'%.200s' has no IP address.", host);
}

bool address_of_socket(int fd, struct address *out) {
    struct address raw = {0};
    socklen_t size = sizeof raw.v6;
    return getsockname(fd, &raw.any, &size) == 0 && take(&raw.any, out);
}

int address_port(const struct address *address) {
    return ntohs(is_v4(address) ? address->v4.sin_port : address->v6.sin6_port);
}

socklen_t address_size(const struct address *address) {
    return is_v4(address) ? sizeof address->v4 : sizeof address->v6;
}

bool address_is_loopback(const struct address *address) {
    return text_starts_with(address->text, "127.") || text_equal(address->text, "::1");
}

char *address_interface(const struct address *address) {
    char *name = NULL;
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one && !name; one = one->ifa_next) {
        struct address found;
        if (take(one->ifa_addr, &found) && text_equal(found.text, address->text))
            name = xstrdup(one->ifa_name);
    }
    freeifaddrs(all);
    return name;
}
