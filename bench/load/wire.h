/* HTTP/1.1 to a port on loopback, for many connections in one thread. It is as lean as pgbench, so
 * that the load takes little of the cores that it shares with what it measures. */
#pragma once

#include "base/buffer.h"

struct wire_reply {
    int status; /* 0 if the connection failed. */
    const char *headers, *body;
    size_t size;
};

/* Zero it, set `on_reply`, and it connects whenever it needs to. */
struct wire {
    void (*on_reply)(struct wire *wire, const struct wire_reply *reply);
    void *owner;
    double sent_at;
    int fd;
    size_t sent;
    struct buffer out, in;
};

/* `headers` are whole lines that go with every request. */
void wires_open(int port, const char *headers);
void wire_send(struct wire *wire, const char *method, const char *path, const char *body);
/* Waits up to that many milliseconds, and delivers the replies that have come. */
void wires_turn(int timeout);

double seconds_now(void);
/* That this thread has used. */
double processor_ms(void);
/* Sorts the values. */
double quantile(double *values, size_t count, double share);
