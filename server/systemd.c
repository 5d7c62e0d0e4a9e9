#include "server/systemd.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"

#define READY "READY=1"

bool systemd_notify_ready(struct error *err) {
    const char *name = getenv("NOTIFY_SOCKET");
    if (!name || !*name)
        return true;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if ((*name != '/' && *name != '@') || length >= sizeof address.sun_path)
        return fail(err, ERROR_INVALID, "NOTIFY_SOCKET is not the name of a Unix socket: %.200s.",
                    name);
    memcpy(address.sun_path, name, length);
    if (*name == '@') /* An abstract name. */
        address.sun_path[0] = '\0';

    OWNED(drop_fd) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    if (fd < 0 || sendto(fd, READY, strlen(READY), 0, (struct sockaddr *)&address, size) < 0)
        return fail_errno(err, "Cannot tell systemd at %s that the server is ready", name);
    return true;
}
