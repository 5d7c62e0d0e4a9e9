/* The other ranks connect to rank 0 at MASTER_PORT, and send the job's id and their rank. */
#include "launch/link.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

/* The ranks are told to start together, so this only has to outlast a server's restart. */
#define CONNECT_TIMEOUT (5 * MINUTE)
#define HANDSHAKE_TIMEOUT (5 * SECOND)
#define RECONNECT_PAUSE 10
#define MAX_LINE_SIZE (64 * KIB)

static void drop_addresses(struct addrinfo **addresses) {
    if (*addresses)
        freeaddrinfo(*addresses);
}

static bool find_head(const struct rank *rank, struct addrinfo **out, struct error *err) {
    OWNED(drop_memory) char *port = xasprintf("%d", rank->port);
    const char *host = rank->hosts.items[0];
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, out);
    return !failure || fail(err, ERROR_UNAVAILABLE, "Cannot look up rank 0's address, %s: %s.",
                            host, gai_strerror(failure));
}

static char *handshake_of(int number) {
    const char *job = getenv("JOBSUBMIT_JOB_ID");
    return xasprintf("%s %d", job ? job : "", number);
}

static bool is_readable_by(int fd, int64_t deadline) {
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&watched, 1, (int)max_i64(deadline - clock_monotonic(), 0))) > 0;
}

void link_send_line(int link, const char *text) {
    OWNED(drop_memory) char *line = xasprintf("%s\n", text);
    send(link, line, strlen(line), MSG_NOSIGNAL);
}

bool link_read_line(int link, int64_t timeout, struct buffer *line) {
    int64_t deadline = clock_monotonic() + timeout;
    char byte;
    while (line->size < MAX_LINE_SIZE && is_readable_by(link, deadline) &&
           read(link, &byte, 1) == 1) {
        if (byte == '\n')
            return true;
        buffer_add_byte(line, byte);
    }
    return false;
}

/* On every address, since the one that the others use may be behind NAT. */
static bool open_listener(const struct rank *rank, int *listener, struct error *err) {
    OWNED(drop_addresses) struct addrinfo *head = NULL;
    if (!find_head(rank, &head, err))
        return false;
    if (head->ai_family == AF_INET6)
        ((struct sockaddr_in6 *)head->ai_addr)->sin6_addr = in6addr_any;
    else
        ((struct sockaddr_in *)head->ai_addr)->sin_addr.s_addr = INADDR_ANY;
    *listener = socket(head->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*listener < 0 || setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(*listener, head->ai_addr, head->ai_addrlen) || listen(*listener, SOMAXCONN))
        return fail_errno(err, "Cannot listen for the other ranks at port %d", rank->port);
    return true;
}

/* Closes a connection from anything but a rank of this job, such as a port scanner. */
static void accept_one(const struct rank *rank, int listener, int *links) {
    OWNED(drop_fd) int link = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    OWNED(buffer_clear) struct buffer handshake = {0};
    if (link < 0 || !link_read_line(link, HANDSHAKE_TIMEOUT, &handshake))
        return;
    for (size_t i = 1; i < rank->hosts.count; i++) {
        OWNED(drop_memory) char *expected = handshake_of((int)i);
        if (links[i] < 0 && text_equal(handshake.data, expected)) {
            links[i] = link;
            link = -1;
        }
    }
}

bool link_accept_all(const struct rank *rank, int *links, struct error *err) {
    OWNED(drop_fd) int listener = -1;
    if (rank->hosts.count > 1 && !open_listener(rank, &listener, err))
        return false;
    int64_t deadline = clock_monotonic() + CONNECT_TIMEOUT;
    for (size_t i = 1; i < rank->hosts.count; i++) {
        while (links[i] < 0) {
            if (!is_readable_by(listener, deadline))
                return fail(err, ERROR_UNAVAILABLE, "Rank %zu, at %s, did not call within %s.", i,
                            rank->hosts.items[i], format_duration(CONNECT_TIMEOUT).text);
            accept_one(rank, listener, links);
        }
    }
    return true;
}

bool link_connect(const struct rank *rank, int *link, struct error *err) {
    OWNED(drop_addresses) struct addrinfo *head = NULL;
    if (!find_head(rank, &head, err))
        return false;
    int64_t deadline = clock_monotonic() + CONNECT_TIMEOUT;
    for (;; clock_sleep(RECONNECT_PAUSE)) {
        drop_fd(link);
        *link = socket(head->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (*link >= 0 && connect(*link, head->ai_addr, head->ai_addrlen) == 0)
            break;
        if (errno != ECONNREFUSED || clock_monotonic() > deadline)
            return fail_errno(err, "Cannot reach rank 0 at %s, port %d", rank->hosts.items[0],
                              rank->port);
    }
    OWNED(drop_memory) char *handshake = handshake_of(rank->number);
    link_send_line(*link, handshake);
    return true;
}
