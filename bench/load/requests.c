/* Repeats one request from many clients, and prints the rate and the times as JSON. */
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/flags.h"
#include "base/units.h"
#include "wire.h"

struct options {
    int64_t port, clients, count, duration;
    const char *method, *paths, *body, *expect;
    struct strings headers;
};

#define AT(member) offsetof(struct options, member)
static const struct flag flags[] = {
    {"port", 0, FLAG_INTEGER, AT(port), "N", "on loopback"},
    {"header", 0, FLAG_LIST, AT(headers), "LINE", "goes with every request"},
    {"method", 0, FLAG_TEXT, AT(method), "NAME", "GET by default"},
    {"paths", 0, FLAG_TEXT, AT(paths), "FILE", "one on a line, taken in turn"},
    {"body", 0, FLAG_TEXT, AT(body), "FILE", "the first @ID@ in it becomes a new name each time"},
    {"expect", 0, FLAG_TEXT, AT(expect), "TEXT", "a reply without it is a failure"},
    {"clients", 0, FLAG_INTEGER, AT(clients), "N", "each has one request open"},
    {"count", 0, FLAG_INTEGER, AT(count), "N", "end after this many answers, refusals aside"},
    {"for", 0, FLAG_DURATION, AT(duration), "TIME", "send none after this"},
    {0},
};

/* A client that was refused does as Retry-After says. */
struct rest {
    struct wire *wire;
    double until;
};

static struct {
    struct options options;
    struct strings paths;
    struct buffer body;
    double deadline;
    int64_t sent, open, failed;
    double *times, *refusal_times;
    struct rest *rests;
    size_t succeeded, refusals, rest_count, rested;
} run = {.options = {.clients = 1, .count = INT64_MAX, .duration = DAY, .method = "GET"}};

static void send_next(struct wire *wire) {
    if (run.sent - (int64_t)run.refusals >= run.options.count || seconds_now() >= run.deadline)
        return;
    const char *body = run.body.data, *mark = body ? strstr(body, "@ID@") : NULL;
    OWNED(drop_memory) char *named = NULL;
    if (mark)
        body = named = xasprintf("%.*sj%d-%" PRId64 "%s", (int)(mark - body), body, getpid(),
                                 run.sent, mark + strlen("@ID@"));
    wire_send(wire, run.options.method, run.paths.items[run.sent++ % (int64_t)run.paths.count],
              body);
    run.open++;
}

static void on_reply(struct wire *wire, const struct wire_reply *reply) {
    double time = seconds_now() - wire->sent_at;
    const char *expected = run.options.expect;
    static const char header[] = "\nRetry-After:";
    const char *retry = reply->status >= 429 ? strcasestr(reply->headers, header) : NULL;
    run.open--;
    if (retry && (reply->status == 429 || reply->status == 503)) {
        *APPEND(run.refusal_times, run.refusals) = time;
        *APPEND(run.rests, run.rest_count) =
            (struct rest){wire, seconds_now() + strtod(retry + strlen(header), NULL)};
        return;
    }
    if (reply->status / 100 == 2 && (!expected || strstr(reply->body, expected)))
        *APPEND(run.times, run.succeeded) = time;
    else if (run.failed++ == 0)
        warnx("The first failure: %d %.500s", reply->status, reply->body);
    send_next(wire);
}

static void end_rests(void) {
    while (run.rested < run.rest_count && run.rests[run.rested].until <= seconds_now())
        send_next(run.rests[run.rested++].wire);
}

static bool is_over(void) {
    return run.open == 0 && (run.rested == run.rest_count || seconds_now() >= run.deadline);
}

static bool prepare(int argc, char **argv, struct error *err) {
    const struct usage usage = {"bench-requests",
                                "--port N --paths FILE [flags]",
                                "Repeats a request.",
                                (const struct flag *[]){flags, NULL},
                                NULL,
                                NULL};
    OWNED(buffer_clear) struct buffer paths = {0};
    if (!flags_parse(&usage, argc, argv, &run.options, NULL, err) ||
        !file_read(run.options.paths, GIB, &paths, err) ||
        (run.options.body && !file_read(run.options.body, GIB, &run.body, err)))
        return false;
    strings_split(&run.paths, buffer_text(&paths), '\n');
    static struct buffer headers;
    for (size_t i = 0; i < run.options.headers.count; i++)
        buffer_printf(&headers, "%s\r\n", run.options.headers.items[i]);
    wires_open((int)run.options.port, buffer_text(&headers));
    return true;
}

int main(int argc, char **argv) {
    struct error err;
    if (!prepare(argc, argv, &err))
        errx(2, "%s", err.message);
    static struct wire *clients;
    clients = xcalloc((size_t)run.options.clients, sizeof *clients);
    double start = seconds_now();
    run.deadline = start + (double)run.options.duration / SECOND;
    for (int64_t i = 0; i < run.options.clients; i++) {
        clients[i].on_reply = on_reply;
        send_next(&clients[i]);
    }
    for (; !is_over(); end_rests())
        wires_turn(10);
    double seconds = seconds_now() - start;
    printf("{\"seconds\":%f,\"succeeded\":%zu,\"refused\":%zu,\"failed\":%" PRId64
           ",\"median\":%f,\"p99\":%f,\"slowest\":%f,\"refusal_median\":%f}\n",
           seconds, run.succeeded, run.refusals, run.failed,
           quantile(run.times, run.succeeded, 0.5), quantile(run.times, run.succeeded, 0.99),
           quantile(run.times, run.succeeded, 1), quantile(run.refusal_times, run.refusals, 0.5));
    return 0;
}
