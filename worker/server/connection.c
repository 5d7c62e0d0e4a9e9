#include "worker/server/connection.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* How long a reply may be overdue: only briefly if there is another server to fail over to. */
#define FAILOVER_TIMEOUT (2 * SECOND)
#define SINGLE_SERVER_TIMEOUT (15 * SECOND)
#define FIRST_PAUSE INT64_C(25)
#define MAX_PAUSE SECOND

static size_t server_count(const struct connection *connection) {
    return connection->worker->node->options.servers.count;
}

void connection_open(struct connection *connection, struct worker *worker) {
    const struct node *node = worker->node;
    *connection = (struct connection){.worker = worker};
    connection->clients = xcalloc(server_count(connection), sizeof *connection->clients);
    for (size_t i = 0; i < server_count(connection); i++)
        connection->clients[i] =
            client_new(&(struct client_options){.urls = node->options.servers.items[i],
                                                .token = node->token,
                                                .ca_file = node->ca_file});
}

void connection_abort(struct connection *connection) {
    for (size_t i = 0; i < server_count(connection); i++)
        client_abort(connection->clients[i]);
}

void connection_close(struct connection *connection) {
    for (size_t i = 0; i < server_count(connection); i++)
        client_free(connection->clients[i]);
    free(TAKE(connection->clients));
}

const char *connection_url(const struct connection *connection) {
    return client_url(connection->clients[connection->server]);
}

json_t *connection_envelope(const struct worker *worker) {
    return json_pack("{s:I, s:s, s:s, s:I}", "node", worker->number, "identity",
                     worker->node->state_dir.identity, "boot_id", worker->node->boot_id, "clock",
                     clock_since_boot());
}

static bool is_still_wanted(void *context, int64_t sent) {
    (void)sent;
    const struct connection *connection = context;
    return connection->worker->server == connection->server &&
           (!connection->watched || *connection->watched == connection->seen);
}

/* When all servers are slow rather than gone, each round gives them longer. */
static int64_t timeout(const struct connection *connection) {
    int64_t rounds = connection->failures / (int64_t)server_count(connection);
    if (server_count(connection) == 1 && !connection->fails_fast)
        return SINGLE_SERVER_TIMEOUT;
    return min_i64(FAILOVER_TIMEOUT * (1 + rounds), SINGLE_SERVER_TIMEOUT);
}

static void read_token_again(struct connection *connection) {
    connection->reloads = connection->worker->reloads;
    OWNED(drop_memory) char *token = node_read_token(connection->worker->node);
    for (size_t i = 0; token && i < server_count(connection); i++)
        client_set_token(connection->clients[i], token);
}

static bool post(struct connection *connection, const char *path, const char *const *headers,
                 const struct buffer *body, int64_t wait, json_t **reply, struct error *err) {
    struct client_request request = {.method = "POST",
                                     .path = path,
                                     .headers = headers,
                                     .body = body->data,
                                     .body_size = body->size,
                                     .silence = wait + timeout(connection),
                                     .tick = is_still_wanted,
                                     .context = connection};
    if (connection->reloads != connection->worker->reloads)
        read_token_again(connection);
    size_t server = connection->server = connection->worker->server;
    OWNED(client_reply_clear) struct client_reply answer = {0};
    if (client_send(connection->clients[server], &request, &answer, err) &&
        (!reply || client_reply_json(connection->clients[server], &answer, reply, err))) {
        if (*connection->last_error && connection->watched)
            log_info("In touch with %s.", connection_url(connection));
        connection->failures = 0;
        *connection->last_error = '\0';
        return true;
    }
    if (err->kind == ERROR_UNAUTHORIZED)
        connection->worker->reloads++;
    if (!text_equal(err->code, CLIENT_ABANDONED) &&
        (err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_INTERNAL))
        atomic_compare_exchange_strong(&connection->worker->server, &server,
                                       (server + 1) % server_count(connection));
    return false;
}

bool connection_post(struct connection *connection, const char *path, const json_t *json,
                     int64_t wait, json_t **reply, struct error *err) {
    OWNED(buffer_clear) struct buffer body = {0};
    buffer_add_json(&body, json);
    return post(connection, path, NULL, &body, wait, reply, err);
}

bool connection_post_bytes(struct connection *connection, const char *path,
                           const struct buffer *body, int64_t wait, json_t **reply,
                           struct error *err) {
    const char *const headers[] = {"Content-Type: application/octet-stream", NULL};
    return post(connection, path, headers, body, wait, reply, err);
}

void connection_back_off(struct connection *connection, const struct error *err) {
    if (text_equal(err->code, CLIENT_ABANDONED))
        return;
    int64_t count = (int64_t)server_count(connection);
    bool is_outage = err->kind == ERROR_UNAVAILABLE;
    if (!text_equal(connection->last_error, err->message) &&
        (!is_outage || connection->failures < count))
        log_warning("%s Trying again; jobs go on meanwhile.", err->message);
    text_copy(connection->last_error, sizeof connection->last_error, err->message);
    if (++connection->failures % count == 0 || !is_outage)
        worker_pause(connection->worker,
                     min_i64(FIRST_PAUSE << min_i64(connection->failures / count, 8), MAX_PAUSE));
}
