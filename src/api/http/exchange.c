/* One request, from its headers to the last byte of its reply.
 *
 * The event thread does only what cannot block. For the rest the connection is suspended, and a
 * lane's thread has the exchange to itself until it resumes it. A parked request stays suspended.
 */
#include "api/http/exchange.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "api/http/access_log.h"
#include "api/http/websocket.h"
#include "base/clock.h"
#include "base/text.h"

#define MAX_HEADERS (16 * KIB)
/* A larger body is read only once its token has been checked. */
#define SMALL_BODY (64 * KIB)
/* Some clients see a broken pipe, not our refusal, unless their body has been read first. */
#define MAX_DISCARDED (64 * MIB)
#define MIN_BYTES_A_SECOND 1024
#define MAX_BACKLOG 2000
/* Their callers would take a problem in JSON for a job. */
#define RAY_ROUTES "/api/"
/* Wake-ups are hints, and a hang-up is not one: whatever is parked looks again this often. */
#define RECHECK_PERIOD (5 * SECOND)

enum phase { PHASE_ADMITTED, PHASE_RECEIVING, PHASE_ANSWERED, PHASE_SENDING };

struct exchange {
    struct listener *listener;
    struct connection *connection;
    const struct route *route;
    struct request request;
    struct response response; /* Set early if the request is refused. */
    struct access access;
    struct task task;
    enum phase phase;
    enum lane lane;
    int64_t length, received, discarded; /* Of the body; the length is -1 if it is unknown. */
    size_t sent;                         /* Of response.body. */
    enum stream_step step;
    bool cut;
    bool plain_problems;
    struct MHD_UpgradeResponseHandle *upgrade; /* Once the connection is a WebSocket. */
    /* libmicrohttpd may see such a connection's close without taking a lock, so this orders it. */
    _Atomic(struct websocket *) websocket;
};

#define EXCHANGE_OF(pointer, member)                                                               \
    ((struct exchange *)((char *)(pointer)-offsetof(struct exchange, member)))

static bool fail_stopping(struct error *err) {
    return fail(err, ERROR_UNAVAILABLE, "This server is stopping; try again.");
}

static bool fail_busy(const char *what, struct error *err) {
    error_set(err, ERROR_UNAVAILABLE, "The server has too many %s; try again shortly.", what);
    err->code = "overloaded";
    return false;
}

static bool count_suspension(struct listener *listener) {
    pthread_mutex_lock(&listener->mutex);
    bool allowed = !listener->stopping;
    listener->suspended_count += allowed;
    pthread_mutex_unlock(&listener->mutex);
    return allowed;
}

/* On the event thread. */
static bool hand_to_lane(struct exchange *exchange, void (*run)(struct task *), struct error *err) {
    struct listener *listener = exchange->listener;
    if (!count_suspension(listener))
        return fail_stopping(err);
    MHD_suspend_connection(exchange->request.connection);
    exchange->task.run = run;
    pool_submit(listener->lanes[exchange->lane], &exchange->task);
    return true;
}

/* The exchange may be gone as soon as its connection is resumed. */
static void hand_back(struct exchange *exchange) {
    struct listener *listener = exchange->listener;
    struct MHD_UpgradeResponseHandle *upgrade = exchange->upgrade;
    if (upgrade) {
        websocket_free(atomic_exchange(&exchange->websocket, NULL));
        MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
    } else {
        MHD_resume_connection(exchange->request.connection);
    }
    pthread_mutex_lock(&listener->mutex);
    listener->suspended_count--;
    pthread_mutex_unlock(&listener->mutex);
}

static void wake(struct waiter *waiter) {
    struct exchange *exchange = EXCHANGE_OF(waiter, request.waiter);
    pool_submit(exchange->listener->lanes[exchange->lane], &exchange->task);
}

/* Runs the exchange's task again later; at once if it was not yet watching, and so may have missed
 * a change since it looked. */
static void park(struct exchange *exchange, struct topic topic, int64_t until) {
    struct request *request = &exchange->request;
    request->repeated = true;
    if (!request->waiter.watching) {
        request_watch(request, topic);
        wake(&request->waiter);
        return;
    }
    /* A job's wait is evidence of a deadlock only while it is seen to go on. */
    int64_t period = RECHECK_PERIOD;
    if (request->caller.job)
        period = min_i64(period, max_i64(request->service->options.warn_after / 4, 50));
    wakeups_park(request->service->wakeups, &request->waiter,
                 min_i64(until, clock_monotonic() + period));
}

/* Whenever work goes on: the client may have left, and its token may have been revoked. */
static bool still_wanted(struct exchange *exchange, struct error *err) {
    struct pollfd socket = {.fd = exchange->connection->fd, .events = POLLRDHUP};
    if (exchange->request.repeated && poll(&socket, 1, 0) > 0)
        return fail(err, ERROR_UNAVAILABLE, "The client closed its connection while it waited.");
    exchange->request.must_answer = exchange->listener->stopping;
    return route_authorise(exchange->route, &exchange->request, err);
}

/* Some connections are always left for requests that do not wait. */
static bool may_wait(const struct exchange *exchange, struct error *err) {
    const struct request *request = &exchange->request;
    if (request->must_answer)
        return fail_stopping(err);
    int64_t most = exchange->listener->options.max_connections * 9 / 10;
    return request->repeated || exchange->lane == LANE_WORKERS ||
           wakeups_parked_count(request->service->wakeups) < most ||
           fail_busy("waiting requests for its --max-connections", err);
}

static void call_handler(struct exchange *exchange) {
    struct response *response = &exchange->response;
    struct error err;
    struct request *request = &exchange->request;
    if ((request->ahead || still_wanted(exchange, &err)) &&
        exchange->route->handler(request, response, &err) &&
        ((response->status != 0 && !response->stream.topic.kind) || may_wait(exchange, &err)))
        return;
    if (!request->fallback.status) {
        respond_problem(response, &err);
        return;
    }
    response_clear(response);
    *response = request->fallback;
    request->fallback = (struct response){0};
}

static void run_handler(struct task *task) {
    struct exchange *exchange = EXCHANGE_OF(task, task);
    call_handler(exchange);
    if (exchange->response.status == 0)
        park(exchange, exchange->response.awaited, exchange->response.parked_until);
    else
        hand_back(exchange);
}

void exchange_run_gathered(struct task *first) {
    struct request *requests[MOST_GATHERED];
    size_t count = 0;
    const struct exchange *any = EXCHANGE_OF(first, task);
    route_gatherer *gather = any->listener->api->gatherers[any->lane];
    /* Once the database has failed one token's look-up, the others do not wait for it in turn. */
    bool is_away = false;
    struct error err;
    for (struct task *task = first, *next; task; task = next) {
        next = task->next;
        struct exchange *exchange = EXCHANGE_OF(task, task);
        exchange->lane = LANE_USERS;
        if (!is_away && still_wanted(exchange, &err)) {
            requests[count++] = &exchange->request;
        } else {
            is_away = err.kind == ERROR_UNAVAILABLE;
            respond_problem(&exchange->response, &err);
            hand_back(exchange);
        }
    }
    if (count > 0)
        gather(requests, count);
    for (size_t i = 0; i < count; i++) {
        if (requests[i]->ahead)
            run_handler(&EXCHANGE_OF(requests[i], request)->task);
        else
            wake(&requests[i]->waiter);
    }
}

static void run_admission(struct task *task) {
    struct exchange *exchange = EXCHANGE_OF(task, task);
    struct error err;
    if (!route_authorise(exchange->route, &exchange->request, &err))
        respond_problem(&exchange->response, &err);
    hand_back(exchange);
}

static void run_stream(struct task *task) {
    struct exchange *exchange = EXCHANGE_OF(task, task);
    struct response *response = &exchange->response;
    struct error err;
    exchange->sent = 0;
    buffer_truncate(&response->body, 0);
    exchange->cut = !still_wanted(exchange, &err) || exchange->request.must_answer ||
                    !response->stream.next(&exchange->request, response->stream.state,
                                           &response->body, &exchange->step, &err);
    if (exchange->cut || exchange->step == STREAM_END || response->body.size > 0)
        hand_back(exchange);
    else if (exchange->step == STREAM_WAIT)
        park(exchange, response->stream.topic, INT64_MAX);
    else
        wake(&exchange->request.waiter);
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    struct exchange *exchange = context;
    const struct buffer *piece = &exchange->response.body;
    size_t size = (size_t)min_i64((int64_t)room, (int64_t)(piece->size - exchange->sent));
    if (size > 0) {
        memcpy(out, piece->data + exchange->sent, size);
        exchange->sent += size;
        return (ssize_t)size;
    }
    if (!exchange->cut && exchange->step == STREAM_END)
        return MHD_CONTENT_READER_END_OF_STREAM;
    struct error err;
    if (exchange->cut || !hand_to_lane(exchange, run_stream, &err))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    return 0;
}

static bool feed_websocket(struct exchange *exchange) {
    const struct stream *stream = &exchange->response.stream;
    OWNED(buffer_clear) struct buffer piece = {0};
    struct error err;
    /* A close would overtake the text that is still queued, so it goes in a turn of its own. */
    if (exchange->step == STREAM_END) {
        websocket_queue_close(exchange->websocket);
        return true;
    }
    if (!still_wanted(exchange, &err) ||
        !stream->next(&exchange->request, stream->state, &piece, &exchange->step, &err))
        return false;
    websocket_queue_text(exchange->websocket, &piece);
    return true;
}

/* Nothing watches the socket, so a client that is behind is tried again, ever less often. */
static void run_websocket(struct task *task) {
    struct exchange *exchange = EXCHANGE_OF(task, task);
    struct listener *listener = exchange->listener;
    struct websocket *websocket = exchange->websocket;
    struct topic topic = exchange->response.stream.topic;
    enum websocket_state state = listener->stopping ? WEBSOCKET_OVER : websocket_pump(websocket);
    if (state == WEBSOCKET_READY)
        state = feed_websocket(exchange) ? websocket_pump(websocket) : WEBSOCKET_OVER;
    int64_t quiet = websocket_quiet_time(websocket);
    if (state == WEBSOCKET_WAITING && quiet < listener->options.client_timeout)
        park(exchange, topic, clock_monotonic() + min_i64(quiet, SECOND));
    else if (state != WEBSOCKET_READY)
        hand_back(exchange);
    else if (exchange->step == STREAM_WAIT)
        park(exchange, topic, INT64_MAX);
    else
        wake(&exchange->request.waiter);
}

/* The connection is suspended from here until we close it. */
static void begin_websocket(void *context, struct MHD_Connection *connection, void *state,
                            const char *early, size_t early_size, MHD_socket fd,
                            struct MHD_UpgradeResponseHandle *upgrade) {
    (void)connection, (void)state;
    struct exchange *exchange = context;
    if (!count_suspension(exchange->listener)) {
        MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
        return;
    }
    /* libmicrohttpd has just turned it off. */
    setsockopt(exchange->connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    exchange->upgrade = upgrade;
    exchange->websocket = websocket_new(fd, early, early_size);
    exchange->task.run = run_websocket;
    wake(&exchange->request.waiter);
}

static struct MHD_Response *make_reply(struct exchange *exchange) {
    struct response *response = &exchange->response;
    const struct stream *stream = &response->stream;
    if (response->status == MHD_HTTP_SWITCHING_PROTOCOLS)
        return MHD_create_response_for_upgrade(begin_websocket, exchange);
    if (stream->next)
        return MHD_create_response_from_callback(
            stream->size ? (uint64_t)stream->size : MHD_SIZE_UNKNOWN,
            stream->size ? 256 * KIB : 16 * KIB, read_stream, exchange, NULL);
    if (exchange->plain_problems)
        response_make_plain(response);
    return MHD_create_response_from_buffer(response->body.size, response->body.data,
                                           MHD_RESPMEM_PERSISTENT);
}

/* Otherwise, refused clients that all connect anew would only add to the load. */
static bool wants_connections_back(const struct listener *listener) {
    return listener->stopping || listener->connection_count > listener->options.max_connections / 2;
}

static enum MHD_Result send_response(struct exchange *exchange) {
    struct response *response = &exchange->response;
    struct MHD_Response *reply = make_reply(exchange);
    if (!reply)
        return MHD_NO;
    if (response->content_type)
        MHD_add_response_header(reply, "Content-Type", response->content_type);
    MHD_add_response_header(reply, "X-Request-Id", exchange->access.id);
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    if (response->status == MHD_HTTP_SERVICE_UNAVAILABLE &&
        wants_connections_back(exchange->listener))
        MHD_add_response_header(reply, "Connection", "close");
    for (size_t i = 0; i < response->headers.count; i += 2)
        MHD_add_response_header(reply, response->headers.items[i], response->headers.items[i + 1]);
    exchange->phase = PHASE_SENDING;
    enum MHD_Result queued =
        MHD_queue_response(exchange->request.connection, (unsigned)response->status, reply);
    MHD_destroy_response(reply);
    return queued;
}

static bool check_room(const struct exchange *exchange, struct error *err) {
    struct listener *listener = exchange->listener;
    if (listener->stopping)
        return fail_stopping(err);
    if (exchange->lane == LANE_AT_ONCE || exchange->route->roles & ROLE_WORKER)
        return true;
    if (listener->connection_count > listener->options.max_connections)
        return fail_busy("connections for its --max-connections", err);
    int backlog = pool_backlog(listener->lanes[exchange->lane]);
    if (listener->api->gatherers[exchange->lane]) /* What it passes over goes there. */
        backlog += pool_backlog(listener->lanes[LANE_USERS]);
    return backlog < MAX_BACKLOG || fail_busy("requests in hand", err);
}

static bool check_header_size(const struct request *request, struct error *err) {
    if (MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
            ->header_size <= MAX_HEADERS)
        return true;
    error_set(err, ERROR_TOO_LARGE, "The URL and the headers may have %s together at most.",
              format_size(MAX_HEADERS).text);
    err->code = "headers_too_large";
    return false;
}

static bool has_large_body(const struct exchange *exchange) {
    return exchange->length < 0 || exchange->length > SMALL_BODY;
}

static enum lane choose_lane(const struct exchange *exchange) {
    enum lane lane = exchange->route->lane;
    if (exchange->request.body.multipart)
        return LANE_UPLOADS;
    bool gathers = lane < LANE_COUNT && exchange->listener->api->gatherers[lane];
    bool is_slow = gathers && (has_large_body(exchange) || route_has_job_token(&exchange->request));
    return is_slow ? LANE_USERS : lane;
}

/* All that can be judged from the headers without the database. */
static bool screen(struct exchange *exchange, const char *method, const char *path,
                   struct buffer *allowed, struct error *err) {
    struct request *request = &exchange->request;
    if (!check_header_size(request, err) ||
        !route_find(exchange->listener->api->routes, method, path, &exchange->route, request,
                    allowed, err))
        return false;
    const struct route *route = exchange->route;
    if (!request_read_query(request, route->query, err) ||
        !body_begin(&request->body, route->body, request_header(request, "Content-Type"),
                    exchange->length, &request->service->options, err))
        return false;
    exchange->lane = choose_lane(exchange);
    return check_room(exchange, err);
}

static struct exchange *exchange_new(struct listener *listener, struct MHD_Connection *connection) {
    struct exchange *exchange = xcalloc(1, sizeof *exchange);
    exchange->listener = listener;
    exchange->connection =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    exchange->connection->awaiting_since = 0;
    exchange->request = (struct request){listener->service, connection, .waiter.wake = wake,
                                         .arrived_at = clock_monotonic()};
    const char *length = request_header(&exchange->request, "Content-Length");
    if (request_header(&exchange->request, "Transfer-Encoding") ||
        (length && !text_to_integer(length, &exchange->length)))
        exchange->length = -1;
    listener->exchange_count++;
    return exchange;
}

/* Goes on to the body, unless a refusal is better sent without reading it. */
static enum MHD_Result await_body(struct exchange *exchange) {
    if (exchange->response.status &&
        (request_header(&exchange->request, "Expect") || exchange->length > MAX_DISCARDED))
        return send_response(exchange);
    exchange->phase = PHASE_RECEIVING;
    return MHD_YES;
}

static enum MHD_Result begin(struct exchange *exchange, const char *method, const char *path) {
    struct error err;
    OWNED(buffer_clear) struct buffer allowed = {0};
    exchange->plain_problems = text_starts_with(path, RAY_ROUTES);
    bool accepted = screen(exchange, method, path, &allowed, &err);
    if (accepted && has_large_body(exchange) && exchange->route->roles != NO_TOKEN) {
        if (hand_to_lane(exchange, run_admission, &err))
            return MHD_YES;
        accepted = false;
    }
    if (!accepted)
        respond_problem(&exchange->response, &err);
    if (!exchange->route && allowed.size > 0)
        response_header(&exchange->response, "Allow", "%s", allowed.data);
    return await_body(exchange);
}

static bool is_too_slow(const struct exchange *exchange) {
    int64_t earned = exchange->received * SECOND / MIN_BYTES_A_SECOND;
    return clock_monotonic() - exchange->request.arrived_at >
           exchange->listener->options.client_timeout + earned;
}

/* No reply can be queued in the middle of a body, so after an error the rest is thrown away. */
static enum MHD_Result receive(struct exchange *exchange, const char *data, size_t size) {
    struct error err;
    exchange->received += (int64_t)size;
    if (exchange->response.status || exchange->route->body == BODY_NONE) {
        exchange->discarded += (int64_t)size;
    } else if (!body_add(&exchange->request.body, data, size, &err)) {
        respond_problem(&exchange->response, &err);
        body_clear(&exchange->request.body);
    }
    return exchange->discarded > MAX_DISCARDED || is_too_slow(exchange) ? MHD_NO : MHD_YES;
}

static enum MHD_Result answer(struct exchange *exchange) {
    struct error err;
    exchange->phase = PHASE_ANSWERED;
    if (exchange->response.status)
        return send_response(exchange);
    if (exchange->lane == LANE_AT_ONCE)
        call_handler(exchange);
    else if (body_finish(&exchange->request.body, &err) &&
             hand_to_lane(exchange, run_handler, &err))
        return MHD_YES;
    else
        respond_problem(&exchange->response, &err);
    return send_response(exchange);
}

enum MHD_Result exchange_handle(void *listener, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *data,
                                size_t *size, void **state) {
    (void)version;
    struct exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = exchange_new(listener, connection);
        access_begin(&exchange->access, &exchange->request, method, path);
        return begin(exchange, method, path);
    }
    size_t received = *size;
    *size = 0;
    switch (exchange->phase) {
    case PHASE_ADMITTED:
        /* After a resume the call has no data, as if the body were over; it is yet to come. */
        if (received == 0)
            return await_body(exchange);
        exchange->phase = PHASE_RECEIVING;
        return receive(exchange, data, received);
    case PHASE_RECEIVING:
        return received > 0 ? receive(exchange, data, received) : answer(exchange);
    case PHASE_ANSWERED:
        return send_response(exchange);
    case PHASE_SENDING:
        break;
    }
    return MHD_YES;
}

void exchange_complete(void *listener, struct MHD_Connection *connection, void **state,
                       enum MHD_RequestTerminationCode code) {
    (void)listener, (void)connection, (void)code;
    struct exchange *exchange = TAKE(*state);
    if (!exchange)
        return;
    websocket_free(exchange->websocket);
    exchange->connection->awaiting_since = clock_monotonic();
    access_end(&exchange->access, &exchange->request, exchange->route, &exchange->response,
               exchange->listener->options.quiet);
    request_clear(&exchange->request);
    response_clear(&exchange->response);
    exchange->listener->exchange_count--;
    free(exchange);
}
