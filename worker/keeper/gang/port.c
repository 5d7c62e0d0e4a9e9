#include "keeper/gang/port.h"

#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"

/* Above Ray's default range, and below PyTorch's default ports and those that the kernel hands out
 * by itself. */
#define FIRST_PORT 20000
#define PORT_COUNT 9000

/* The job must bind the port itself, so we lock it by binding an abstract Unix socket named after
 * it. That has the same scope as the port, and is released when we exit. */
static int claim_port(int port) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "jobsubmit-port-%d", port);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&name, sizeof name) != 0)
        drop_fd(&fd);
    return fd;
}

static bool is_free(int port) {
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    OWNED(drop_fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && bind(fd, (struct sockaddr *)&any, sizeof any) == 0;
}

int port_reserve(void) {
    uint16_t start;
    random_bytes(&start, sizeof start);
    for (int i = 0; i < PORT_COUNT; i++) {
        int port = FIRST_PORT + (start + i) % PORT_COUNT;
        int claim = claim_port(port);
        if (claim >= 0 && is_free(port))
            return port;
        drop_fd(&claim);
    }
    return 0;
}
