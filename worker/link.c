#include "worker/link.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* How long a server may be late. With another to turn to, we do not wait long. */
#define PATIENCE_WITH_CHOICE (2 * SECOND)
#define PATIENCE_ALONE (15 * SECOND)
#define FIRST_PAUSE INT64_C(25)
#define LONGEST_PAUSE SECOND

static size_t server_count(const struct link *link) {
    return link->worker->node->options.servers.count;
}

void link_open(struct link *link, struct worker *worker) {
    const struct node *node = worker->node;
    *link = (struct link){.worker = worker};
    link->clients = xcalloc(server_count(link), sizeof *link->clients);
    for (size_t i = 0; i < server_count(link); i++)
        link->clients[i] =
            client_new(&(struct client_options){.urls = node->options.servers.items[i],
                                                .token = node->token,
                                                .ca_file = node->ca_file});
}

void link_abort(struct link *link) {
    for (size_t i = 0; i < server_count(link); i++)
        client_abort(link->clients[i]);
}

void link_close(struct link *link) {
    for (size_t i = 0; i < server_count(link); i++)
        client_free(link->clients[i]);
    free(TAKE(link->clients));
}

const char *link_url(const struct link *link) {
    return client_url(link->clients[link->server]);
}

json_t *link_envelope(const struct worker *worker) {
    return json_pack("{s:I, s:s, s:s, s:I}", "node", worker->number, "identity",
                     worker->node->home.identity, "boot_id", worker->node->boot_id, "clock",
                     clock_since_boot());
}

static bool is_still_wanted(void *context, int64_t sent) {
    (void)sent;
    const struct link *link = context;
    return link->worker->server == link->server && (!link->watched || *link->watched == link->seen);
}

/* When all servers are slow rather than gone, each round gives them longer. */
static int64_t patience(const struct link *link) {
    int64_t rounds = link->failures / (int64_t)server_count(link);
    if (server_count(link) == 1 && !link->hurried)
        return PATIENCE_ALONE;
    return min_i64(PATIENCE_WITH_CHOICE * (1 + rounds), PATIENCE_ALONE);
}

static bool post(struct link *link, const char *path, const char *const *headers,
                 const struct buffer *body, int64_t wait, json_t **reply, struct error *err) {
    struct client_request request = {.method = "POST",
                                     .path = path,
                                     .headers = headers,
                                     .body = body->data,
                                     .body_size = body->size,
                                     .silence = wait + patience(link),
                                     .tick = is_still_wanted,
                                     .context = link};
    size_t server = link->server = link->worker->server;
    OWNED(client_reply_clear) struct client_reply answer = {0};
    if (client_send(link->clients[server], &request, &answer, err) &&
        (!reply || client_reply_json(link->clients[server], &answer, reply, err))) {
        if (*link->complaint && link->watched)
            log_info("In touch with %s.", link_url(link));
        link->failures = 0;
        *link->complaint = '\0';
        return true;
    }
    if (!text_equal(err->code, CLIENT_ABANDONED) &&
        (err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_INTERNAL))
        atomic_compare_exchange_strong(&link->worker->server, &server,
                                       (server + 1) % server_count(link));
    return false;
}

bool link_post(struct link *link, const char *path, const json_t *json, int64_t wait,
               json_t **reply, struct error *err) {
    OWNED(buffer_clear) struct buffer body = {0};
    buffer_add_json(&body, json);
    return post(link, path, NULL, &body, wait, reply, err);
}

bool link_post_bytes(struct link *link, const char *path, const struct buffer *body, int64_t wait,
                     json_t **reply, struct error *err) {
    const char *const headers[] = {"Content-Type: application/octet-stream", NULL};
    return post(link, path, headers, body, wait, reply, err);
}

void link_back_off(struct link *link, const struct error *err) {
    if (text_equal(err->code, CLIENT_ABANDONED))
        return;
    int64_t count = (int64_t)server_count(link);
    bool is_outage = err->kind == ERROR_UNAVAILABLE;
    if (!text_equal(link->complaint, err->message) && (!is_outage || link->failures < count))
        log_warning("%s Trying again; jobs go on meanwhile.", err->message);
    text_copy(link->complaint, sizeof link->complaint, err->message);
    if (++link->failures % count == 0 || !is_outage)
        worker_pause(link->worker,
                     min_i64(FIRST_PAUSE << min_i64(link->failures / count, 8), LONGEST_PAUSE));
}
