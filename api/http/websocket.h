/* The sending side of a WebSocket, on a socket that never blocks. What a client sends is dropped,
 * but for pings and its close. */
#pragma once

#include "api/http/request.h"

/* Answers the handshake. The response's stream then goes out as text messages, so each of its
 * pieces must be valid UTF-8. Its end is a normal close, and a failure drops the connection. */
bool respond_websocket(const struct request *request, struct response *response, struct error *err);

/* `early` was read from the socket along with the request. */
struct websocket *websocket_new(int fd, const char *early, size_t early_size);
void websocket_free(struct websocket *websocket);
void websocket_queue_text(struct websocket *websocket, const struct buffer *text);
void websocket_queue_close(struct websocket *websocket);

enum websocket_state {
    WEBSOCKET_READY,   /* All that was queued has been sent. */
    WEBSOCKET_WAITING, /* For the client to read, or to answer our close. */
    WEBSOCKET_OVER,
};

/* Reads and writes what it can, and pings a connection that has been quiet. */
enum websocket_state websocket_pump(struct websocket *websocket);
/* For how long nothing has been sent. */
int64_t websocket_quiet_time(const struct websocket *websocket);
