/* `jobsubmit doctor`: everything between the user and a running job, checked in order. */
#include "cli/commands.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/describe.h"
#include "cli/remote.h"

/* A Date header has whole seconds, and a node's reading travels for a while. */
#define CLOCK_TOLERANCE (5 * SECOND)
#define LITTLE_DISK (5 * GIB)
#define MOST_SHOWN 10

enum verdict { FINE, DOUBTFUL, BROKEN };
static const char *const verdict_names[] = {"ok", "warning", "problem"};

struct examination {
    struct cli *cli;
    json_t *findings;
    int64_t counts[COUNT_OF(verdict_names)];
};

PRINTF_LIKE(4, 5)
static void find(struct examination *exam, enum verdict verdict, const char *check,
                 const char *format, ...) {
    static const enum colour colours[] = {GREEN, YELLOW, RED};
    OWNED(buffer_clear) struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    exam->counts[verdict]++;
    json_array_append_new(exam->findings,
                          json_pack("{s:s, s:s, s:o}", "check", check, "status",
                                    verdict_names[verdict], "message", json_text(message.data)));
    if (!exam->cli->options.json)
        print_labelled(stdout, colours[verdict], verdict_names[verdict], 9, "%s", message.data);
}

static void check_own_clock(struct examination *exam, const struct client_reply *reply) {
    const char *date = client_reply_header(reply, "Date");
    struct tm parts = {0};
    if (!date || !strptime(date, "%a, %d %b %Y %H:%M:%S GMT", &parts)) {
        find(exam, DOUBTFUL, "clock", "Replies have no Date header to compare clocks by.");
        return;
    }
    int64_t ahead = clock_now() - timegm(&parts) * SECOND;
    if (llabs(ahead) <= CLOCK_TOLERANCE)
        find(exam, FINE, "clock", "This machine's clock agrees with the server's.");
    else
        find(exam, DOUBTFUL, "clock",
             "This machine's clock is %s %s the server's, so ages are shown wrong. Turn on NTP on "
             "both.",
             describe_span(llabs(ahead)).text, ahead > 0 ? "ahead of" : "behind");
}

/* Gives the server's version. */
static char *check_connection(struct examination *exam) {
    struct cli *cli = exam->cli;
    OWNED(client_reply_clear) struct client_reply reply = {0};
    OWNED(drop_json) json_t *version = NULL;
    struct client_request request = {.method = "GET", .path = "/version", .silence = 10 * SECOND};
    struct error err;
    int64_t started = clock_monotonic();
    if (!remote_send(cli, &request, &reply, &err) ||
        !client_reply_json(cli->client, &reply, &version, &err)) {
        find(exam, BROKEN, "connection", "%s", err.message);
        return NULL;
    }
    find(exam, FINE, "connection", "%s answers in %s.", client_url(cli->client),
         describe_span(max_i64(clock_monotonic() - started, 1)).text);
    if (text_equal(member(version, "version"), JOBSUBMIT_VERSION))
        find(exam, FINE, "version",
             "The server and this CLI are both version " JOBSUBMIT_VERSION ".");
    else
        find(exam, DOUBTFUL, "version",
             "The server is version %s and this CLI " JOBSUBMIT_VERSION
             ", so one may lack what the other has. Upgrade the older.",
             member(version, "version"));
    check_own_clock(exam, &reply);
    return xstrdup(member(version, "version"));
}

/* Tries once, since a doctor reports an outage and does not wait it out. */
static bool check_database(struct examination *exam) {
    struct error err;
    bool ready = client_call(exam->cli->client, "GET", "/readyz", NULL, NULL, &err);
    if (ready)
        find(exam, FINE, "database", "The server reaches its database.");
    else
        find(exam, BROKEN, "database", "The server is not ready. %s See its log, and PostgreSQL's.",
             err.message);
    return ready;
}

static void check_node_state(struct examination *exam, const json_t *node) {
    const char *name = member(node, "name"), *state = member(node, "state");
    if (text_equal(state, "offline"))
        find(exam, BROKEN, "node",
             "Node %s is offline, last seen %s. Start its worker, or forget it with `jobsubmit "
             "nodes delete %s`.",
             name, describe_ago(member_time(node, "seen_at")).text, name);
    else if (*member(node, "trouble"))
        find(exam, BROKEN, "node", "Node %s takes no jobs. %s", name, member(node, "trouble"));
    else if (text_equal(state, "draining"))
        find(exam, DOUBTFUL, "node", "Node %s takes no jobs until `jobsubmit nodes resume %s`.",
             name, name);
}

static void check_node_machine(struct examination *exam, const json_t *node, const char *version) {
    const char *name = member(node, "name");
    const json_t *tools = json_object_get(node, "tools");
    int64_t ahead = json_get_thousandths(node, "clock_ahead");
    int64_t disk = json_get_integer(node, "free_disk");
    if (!text_equal(member(node, "version"), version))
        find(exam, DOUBTFUL, "version",
             "Node %s is version %s and the server %s. Upgrade the older.", name,
             member(node, "version"), version);
    if (llabs(ahead) > CLOCK_TOLERANCE)
        find(exam, DOUBTFUL, "clock",
             "The clock of node %s is %s %s the database's, which misleads certificates and build "
             "tools. Turn on NTP on both.",
             name, describe_span(llabs(ahead)).text, ahead > 0 ? "ahead of" : "behind");
    if (json_is_integer(json_object_get(node, "free_disk")) && disk < LITTLE_DISK &&
        !*member(node, "trouble"))
        find(exam, DOUBTFUL, "disk",
             "Node %s has %s of disk free, which one large environment can fill. Make room, or "
             "lower its --environment-cache-size.",
             name, format_size(disk).text);
    if (json_array_size(json_object_get(tools, "python")) == 0 && !*member(tools, "uv") &&
        !*member(tools, "conda"))
        find(exam, DOUBTFUL, "tools",
             "Node %s has no Python, uv or conda, so it gets no job with an environment. Install "
             "one, and restart its worker.",
             name);
}

static void note_sound_node(struct examination *exam, const json_t *node) {
    const json_t *tools = json_object_get(node, "tools");
    OWNED(drop_memory) char *pythons = member_list(tools, "python");
    OWNED(buffer_clear) struct buffer has = {0};
    if (json_is_integer(json_object_get(node, "free_disk")))
        buffer_printf(&has, "%s of disk free; ",
                      format_size(json_get_integer(node, "free_disk")).text);
    find(exam, FINE, "node", "Node %s: %s%s%s; %s; %s.", member(node, "name"), buffer_text(&has),
         *pythons ? "Python " : "no Python", pythons, *member(tools, "uv") ? "uv" : "no uv",
         *member(tools, "conda") ? "conda" : "no conda");
}

static void check_nodes(struct examination *exam, const json_t *page, const char *version) {
    const json_t *node;
    int64_t sound = 0;
    EACH(node, page, "nodes") {
        size_t before = json_array_size(exam->findings);
        check_node_state(exam, node);
        if (!text_equal(member(node, "state"), "offline"))
            check_node_machine(exam, node, version);
        if (json_array_size(exam->findings) == before && ++sound <= MOST_SHOWN)
            note_sound_node(exam, node);
    }
    if (sound > MOST_SHOWN)
        find(exam, FINE, "node", "Nothing is wrong on %lld more.", (long long)sound - MOST_SHOWN);
    if (json_array_size(json_object_get(page, "nodes")) == 0)
        find(exam, BROKEN, "node",
             "No node has joined. Start `jobsubmit-worker` on each machine that is to run jobs.");
}

static void check_jobs(struct examination *exam, const json_t *cluster) {
    const json_t *hung = json_object_get(cluster, "hung");
    for (size_t i = 0; i < json_array_size(hung) && i < MOST_SHOWN; i++) {
        const json_t *job = json_array_get(hung, i);
        OWNED(drop_memory) char *title = describe_job(job);
        OWNED(drop_memory) char *warnings = member_list(job, "warnings");
        find(exam, BROKEN, "jobs", "Job %s is stuck [%s]. See `jobsubmit why %s`.", title, warnings,
             describe_id(job).text);
    }
    long long more = max_i64((int64_t)json_array_size(hung) - MOST_SHOWN, 0) +
                     json_get_integer(cluster, "hung_omitted");
    if (more)
        find(exam, BROKEN, "jobs", "%lld more job%s stuck. See `jobsubmit cluster`.", more,
             more == 1 ? " is" : "s are");
    if (json_array_size(hung) == 0)
        find(exam, FINE, "jobs",
             "No job that you may see is stuck: %lld running, %lld queued for room.",
             (long long)json_get_integer(cluster, "running"),
             (long long)json_get_integer(cluster, "queued"));
}

static void examine(struct examination *exam) {
    OWNED(drop_memory) char *version = check_connection(exam);
    OWNED(drop_json) json_t *cluster = NULL;
    OWNED(drop_json) json_t *nodes = NULL;
    struct error err;
    if (!version || !check_database(exam))
        return;
    if (!remote_get(exam->cli, &cluster, &err, "/cluster") ||
        !remote_list(exam->cli, "/nodes", "nodes", 0, &nodes, &err)) {
        find(exam, BROKEN, "token", "%s", err.message);
        return;
    }
    find(exam, FINE, "token",
         exam->cli->endpoint.token ? "Your token is accepted." : "The server asks for no token.");
    check_nodes(exam, nodes, version);
    check_jobs(exam, cluster);
}

bool command_doctor(struct cli *cli, struct error *err) {
    (void)err;
    OWNED(drop_json) json_t *report = json_pack("{s:[]}", "checks");
    struct examination exam = {.cli = cli, .findings = json_object_get(report, "checks")};
    examine(&exam);
    long long problems = exam.counts[BROKEN], warnings = exam.counts[DOUBTFUL];
    if (cli->options.json)
        print_json(report);
    else if (problems + warnings == 0)
        puts("\nAll is well.");
    else
        printf("\n%lld problem%s, %lld warning%s.\n", problems, plural(problems), warnings,
               plural(warnings));
    cli->exit_code = problems ? EXIT_FAILURE : 0;
    return true;
}
