/* Plays many nodes. They speak the real worker protocol, and run nothing: a job succeeds as soon as
 * it arrives. Prints a line whenever all have been answered since the last failed connection. */
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/flags.h"
#include "base/json.h"
#include "protocol/version.h"
#include "wire.h"

#define RETRY_PAUSE 0.5

struct options {
    int64_t port, nodes, cpus;
    const char *header, *prefix;
    bool hold;
};

#define AT(member) offsetof(struct options, member)
static const struct flag flags[] = {
    {"port", 0, FLAG_INTEGER, AT(port), "N", "on loopback"},
    {"header", 0, FLAG_TEXT, AT(header), "LINE", "the Authorization header"},
    {"nodes", 0, FLAG_INTEGER, AT(nodes), "N", "how many"},
    {"prefix", 0, FLAG_TEXT, AT(prefix), "TEXT", "of their names"},
    {"cpus", 0, FLAG_INTEGER, AT(cpus), "N", "of each"},
    {"hold", 0, FLAG_SWITCH, AT(hold), NULL, "let jobs run until they are stopped"},
    {0},
};

struct run {
    int64_t number, revision;
    bool ends, unreported;
};

struct node {
    int64_t index, key; /* The key is 0 until it has joined. */
    struct wire poller, reporter;
    struct run *runs;
    size_t run_count;
    bool answered;
    double retry_at;
};

static struct options options = {.nodes = 1, .cpus = 8, .prefix = "fake"};
static int64_t answered_count;

static void note_answered(struct node *node, bool answered) {
    answered_count += answered - node->answered;
    if (answered && !node->answered && answered_count == options.nodes) {
        puts("all are connected");
        fflush(stdout);
    }
    node->answered = answered;
}

static void begin_message(const struct node *node, struct buffer *out) {
    buffer_printf(out,
                  "{\"node\":%" PRId64 ",\"identity\":\"%s-%" PRId64
                  "\",\"boot_id\":\"1\",\"clock\":%" PRId64,
                  node->key, options.prefix, node->index, clock_since_boot());
}

static void join(struct node *node) {
    OWNED(buffer_clear) struct buffer body = {0};
    begin_message(node, &body);
    buffer_printf(&body,
                  ",\"protocol\":%d,\"version\":\"" JOBSUBMIT_VERSION "\",\"name\":\"%s-%" PRId64
                  "\",\"inventory\":{\"total\":{\"cpus\":%" PRId64 ",\"gpus\":0,\"memory\":%" PRId64
                  ",\"custom\":{}},\"gpus\":[],\"labels\":{},\"tools\":{}}}",
                  OLDEST_WORKER_PROTOCOL, options.prefix, node->index, options.cpus, 64 * GIB);
    wire_send(&node->poller, "POST", "/worker/join", body.data);
}

static void poll_server(struct node *node) {
    OWNED(buffer_clear) struct buffer body = {0};
    begin_message(node, &body);
    buffer_add_text(&body, ",\"runs\":[");
    for (size_t i = 0; i < node->run_count; i++)
        buffer_printf(&body, "%s{\"run\":%" PRId64 ",\"revision\":%" PRId64 "}", i ? "," : "",
                      node->runs[i].number, node->runs[i].revision);
    buffer_add_text(&body, "]}");
    wire_send(&node->poller, "POST", "/worker/poll", body.data);
}

static void report(struct node *node) {
    OWNED(buffer_clear) struct buffer reports = {0}, body = {0};
    for (size_t i = 0; i < node->run_count; i++) {
        struct run *run = &node->runs[i];
        if (!run->unreported)
            continue;
        buffer_printf(&reports, "%s{\"run\":%" PRId64 ",\"running\":true%s}",
                      reports.size ? "," : "", run->number,
                      run->ends ? ",\"end\":{\"exit_code\":0}" : "");
        run->unreported = false;
    }
    if (reports.size == 0)
        return;
    begin_message(node, &body);
    buffer_printf(&body, ",\"reports\":[%s]}\n", reports.data);
    wire_send(&node->reporter, "POST", "/worker/report", body.data);
}

static void go_on(struct node *node) {
    if (node->poller.out.size == 0)
        (node->key ? poll_server : join)(node);
    if (node->reporter.out.size == 0)
        report(node);
}

static struct run *find_run(struct node *node, int64_t number) {
    for (size_t i = 0; i < node->run_count; i++)
        if (node->runs[i].number == number)
            return &node->runs[i];
    return NULL;
}

static void forget_run(struct node *node, int64_t number) {
    struct run *run = find_run(node, number);
    if (run)
        *run = node->runs[--node->run_count];
}

static void take_orders(struct node *node, const json_t *orders) {
    size_t i;
    json_t *order;
    json_array_foreach (json_object_get(orders, "start"), i, order) {
        node->runs = xrealloc(node->runs, ++node->run_count * sizeof *node->runs);
        node->runs[node->run_count - 1] =
            (struct run){json_get_integer(order, "run"), json_get_integer(order, "revision"),
                         .ends = !options.hold, .unreported = true};
    }
    json_array_foreach (json_object_get(orders, "update"), i, order) {
        struct run *run = find_run(node, json_get_integer(order, "run"));
        if (!run)
            continue;
        run->revision = json_get_integer(order, "revision");
        if (json_get_bool(order, "stop"))
            run->ends = run->unreported = true;
    }
    json_array_foreach (json_object_get(orders, "drop"), i, order)
        forget_run(node, json_integer_value(order));
}

static void fall_back(struct node *node, const struct wire_reply *reply) {
    if (reply->status == 404 || reply->status == 409)
        node->key = 0;
    else if (reply->status / 100 == 4)
        errx(1, "%d %s", reply->status, reply->body);
    note_answered(node, false);
    node->retry_at = seconds_now() + RETRY_PAUSE;
}

static void on_orders(struct wire *wire, const struct wire_reply *reply) {
    struct node *node = wire->owner;
    if (reply->status != 200) {
        fall_back(node, reply);
        return;
    }
    OWNED(drop_json) json_t *json = json_loadb(reply->body, reply->size, 0, NULL);
    if (node->key)
        take_orders(node, json);
    else
        node->key = json_get_integer(json, "node");
    note_answered(node, true);
    go_on(node);
}

static void on_receipt(struct wire *wire, const struct wire_reply *reply) {
    struct node *node = wire->owner;
    if (reply->status != 200) {
        for (size_t i = 0; i < node->run_count; i++)
            node->runs[i].unreported = true;
        fall_back(node, reply);
        return;
    }
    OWNED(drop_json) json_t *json = json_loadb(reply->body, reply->size, 0, NULL);
    size_t i;
    json_t *receipt;
    json_array_foreach (json_object_get(json, "runs"), i, receipt)
        if (json_get_bool(receipt, "ended"))
            forget_run(node, json_get_integer(receipt, "run"));
    go_on(node);
}

static void retry_due(struct node *nodes) {
    double now = seconds_now();
    for (int64_t i = 0; i < options.nodes; i++) {
        if (nodes[i].retry_at > 0 && nodes[i].retry_at <= now) {
            nodes[i].retry_at = 0;
            go_on(&nodes[i]);
        }
    }
}

int main(int argc, char **argv) {
    const struct usage usage = {"bench-nodes",  "--port N --header LINE [flags]",
                                "Plays nodes.", (const struct flag *[]){flags, NULL},
                                NULL,           NULL};
    struct error err;
    if (!flags_parse(&usage, argc, argv, &options, NULL, &err))
        errx(2, "%s", err.message);
    wires_open((int)options.port, xasprintf("%s\r\n", options.header));
    struct node *nodes = xcalloc((size_t)options.nodes, sizeof *nodes);
    for (int64_t i = 0; i < options.nodes; i++) {
        nodes[i] = (struct node){.index = i,
                                 .poller = {.on_reply = on_orders, .owner = &nodes[i]},
                                 .reporter = {.on_reply = on_receipt, .owner = &nodes[i]}};
        go_on(&nodes[i]);
    }
    for (double next_look = 0;; wires_turn(100)) {
        if (seconds_now() >= next_look) {
            retry_due(nodes);
            next_look = seconds_now() + 0.1;
        }
    }
}
