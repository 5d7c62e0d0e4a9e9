#include "wire.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"

static struct {
    int epoll;
    struct sockaddr_in address;
    const char *headers;
} wires;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int by_value(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

double processor_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

double quantile(double *values, size_t count, double share) {
    if (count == 0)
        return 0;
    qsort(values, count, sizeof *values, by_value);
    return values[(size_t)((double)(count - 1) * share)];
}

void wires_open(int port, const char *headers) {
    raise_file_limit();
    wires.epoll = epoll_create1(EPOLL_CLOEXEC);
    wires.address = (struct sockaddr_in){.sin_family = AF_INET,
                                         .sin_port = htons((uint16_t)port),
                                         .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    wires.headers = headers;
}

/* A failure shows later, as an event. */
static void dial(struct wire *wire) {
    wire->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (wire->fd < 0)
        err(1, "socket");
    setsockopt(wire->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    (void)connect(wire->fd, (struct sockaddr *)&wires.address, sizeof wires.address);
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = wire}};
    epoll_ctl(wires.epoll, EPOLL_CTL_ADD, wire->fd, &event);
}

static void hang_up(struct wire *wire) {
    close(wire->fd);
    wire->fd = 0;
}

static void flush(struct wire *wire) {
    while (wire->sent < wire->out.size) {
        ssize_t sent =
            send(wire->fd, wire->out.data + wire->sent, wire->out.size - wire->sent, MSG_NOSIGNAL);
        if (sent <= 0)
            return;
        wire->sent += (size_t)sent;
    }
}

void wire_send(struct wire *wire, const char *method, const char *path, const char *body) {
    buffer_printf(&wire->out, "%s %s HTTP/1.1\r\nHost: 127.0.0.1\r\n%s", method, path,
                  wires.headers);
    if (body)
        buffer_printf(&wire->out, "Content-Type: application/json\r\nContent-Length: %zu\r\n",
                      strlen(body));
    buffer_add_text(&wire->out, "\r\n");
    buffer_add_text(&wire->out, body ? body : "");
    wire->sent = 0;
    wire->sent_at = seconds_now();
    if (!wire->fd)
        dial(wire);
    flush(wire);
}

/* A body in chunks is handed on with its framing: those who read bodies get none such. */
static bool parse_reply(struct buffer *in, bool closed, struct wire_reply *out) {
    char *end = in->size ? strstr(in->data, "\r\n\r\n") : NULL;
    if (!end)
        return false;
    *end = '\0';
    *out = (struct wire_reply){(int)strtol(in->data + strlen("HTTP/1.1"), NULL, 10), in->data,
                               end + 4, in->size - (size_t)(end + 4 - in->data)};
    static const char length_header[] = "\nContent-Length:", last_chunk[] = "0\r\n\r\n";
    const char *length = strcasestr(in->data, length_header);
    bool whole = closed;
    if (length)
        whole = out->size >= strtoull(length + strlen(length_header), NULL, 10);
    else if (strcasestr(in->data, "\nTransfer-Encoding: chunked"))
        whole = strcmp(in->data + in->size - strlen(last_chunk), last_chunk) == 0;
    if (!whole)
        *end = '\r';
    return whole;
}

/* Whether the other side has closed. */
static bool receive(struct wire *wire, bool hung_up) {
    static char piece[65536];
    for (;;) {
        ssize_t size = read(wire->fd, piece, sizeof piece);
        if (size <= 0)
            return size == 0 || errno != EAGAIN;
        buffer_add(&wire->in, piece, (size_t)size);
        if ((size_t)size < sizeof piece && !hung_up)
            return false;
    }
}

static void serve(struct wire *wire, uint32_t events) {
    flush(wire);
    bool hung_up = events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR);
    if (!hung_up && !(events & EPOLLIN))
        return;
    bool closed = receive(wire, hung_up), awaited = wire->out.size > 0;
    struct wire_reply reply;
    if (!parse_reply(&wire->in, closed, &reply)) {
        if (!closed)
            return;
        reply = (struct wire_reply){0, "", "", 0};
    }
    if (closed || strcasestr(reply.headers, "\nConnection: close"))
        hang_up(wire);
    buffer_truncate(&wire->out, 0);
    if (awaited)
        wire->on_reply(wire, &reply);
    buffer_truncate(&wire->in, 0);
}

void wires_turn(int timeout) {
    struct epoll_event events[256];
    int count = epoll_wait(wires.epoll, events, COUNT_OF(events), timeout);
    for (int i = 0; i < count; i++)
        serve(events[i].data.ptr, events[i].events);
}
