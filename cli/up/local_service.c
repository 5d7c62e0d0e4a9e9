/* Starting PostgreSQL, the server and the worker. */
#include "cli/up/local_service.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/describe.h"
#include "cli/endpoint.h"
#include "job/spec.h"

#define DEFAULT_LISTEN "127.0.0.1:8642"

static void add_flag(struct strings *argv, const char *name, const char *value) {
    strings_addf(argv, "--%s=%s", name, value);
}

static void add_path_flag(struct strings *argv, const char *name, const char *dir,
                          const char *file) {
    OWNED(drop_memory) char *path = path_join(dir, file);
    add_flag(argv, name, path);
}

/* The children run in DIR, which outlasts the folder where the user stood. */
static void pass_on(const struct options *options, const struct flag *flags, struct strings *argv) {
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (flag->type == FLAG_SWITCH) {
            if (*(const bool *)flag_value(options, flag))
                strings_addf(argv, "--%s", flag->name);
            continue;
        }
        const struct strings *values = flag_value(options, flag);
        bool is_path = text_equal(flag->value, "FILE") || text_equal(flag->value, "DIR");
        for (size_t i = 0; i < values->count; i++) {
            OWNED(drop_memory)
            char *value = is_path ? path_absolute(values->items[i]) : xstrdup(values->items[i]);
            add_flag(argv, flag->name, value);
        }
    }
}

/* The value that was given for a flag that is passed on, or NULL. */
static const char *passed(const struct options *options, const char *name) {
    const struct flag *const tables[] = {server_flags, worker_flags, NULL};
    const struct strings *values = flag_value(options, flag_named(tables, name));
    return values->count ? values->items[values->count - 1] : NULL;
}

static bool check_is_beside(const char *name, struct error *err) {
    OWNED(drop_memory) char *path = program_beside(name);
    return access(path, X_OK) == 0 ||
           fail(err, ERROR_NOT_FOUND,
                "%s is missing. Build or install all of jobsubmit's programs into one folder.",
                path);
}

static bool database_is_ready(void *postgres, pid_t pid) {
    return postgres_is_ready(postgres, pid);
}

static bool start_database(struct local_service *service, const struct options *options,
                           struct error *err) {
    struct postgres *postgres = &service->postgres;
    if (!postgres_prepare(service->supervisor.dir, options->up.postgres_bin, postgres, err))
        return false;
    /* SIGINT is its fast shutdown: SIGTERM would wait for every client. */
    struct child child = {.name = "database",
                          .envp = postgres->envp.items,
                          .user = postgres->user,
                          .folder = "/",
                          .stop_signal = SIGINT};
    strings_extend(&child.argv, &postgres->argv);
    return supervisor_add(&service->supervisor, child, database_is_ready, postgres, err);
}

static bool has_written(void *path, pid_t pid) {
    (void)pid;
    return file_exists(path);
}

static bool read_line_of(const char *dir, const char *name, char **out, struct error *err) {
    OWNED(drop_memory) char *path = path_join(dir, name);
    if (!file_read_text(path, out, err))
        return false;
    (*out)[strcspn(*out, "\n")] = '\0';
    return true;
}

static bool learn_endpoint(struct local_service *service, const struct options *options,
                           struct error *err) {
    struct endpoint *endpoint = &service->endpoint;
    const char *dir = service->supervisor.dir;
    const char *ca_file =
        options->connection.ca_file ? options->connection.ca_file : passed(options, "tls-cert");
    /* A certificate that signed itself is its own authority, and libcurl takes any other as well.
     */
    endpoint->ca_file = ca_file ? path_absolute(ca_file) : NULL;
    endpoint->url = xstrdup(options->connection.url);
    return (endpoint->url || read_line_of(dir, "url", &endpoint->url, err)) &&
           read_line_of(dir, "token", &endpoint->token, err);
}

/* A restarted server must come back on the port that the first one picked. */
static bool pin_port(struct child *server, const char *dir, struct error *err) {
    char **listen = &server->argv.items[1];
    OWNED(drop_memory) char *url = NULL;
    if (!text_ends_with(*listen, ":0"))
        return true;
    if (!read_line_of(dir, "url", &url, err))
        return false;
    OWNED(drop_memory) char *before = *listen;
    *listen = xasprintf("%.*s%s", (int)(strrchr(before, ':') - before), before, strrchr(url, ':'));
    return true;
}

static bool start_server(struct local_service *service, const struct options *options,
                         struct error *err) {
    struct supervisor *supervisor = &service->supervisor;
    const char *dir = supervisor->dir;
    OWNED(drop_memory) char *ready_file = path_join(dir, "url");
    struct child child = {.name = "server",
                          .envp = service->postgres.envp.items,
                          .folder = dir,
                          .stop_signal = SIGTERM};
    strings_add_owned(&child.argv, program_beside("jobsubmit-server"));
    add_flag(&child.argv, "listen", options->up.listen ? options->up.listen : DEFAULT_LISTEN);
    add_flag(&child.argv, "database", service->postgres.url);
    add_flag(&child.argv, "ready-file", ready_file);
    add_path_flag(&child.argv, "admin-token-file", dir, "token");
    if (options->up.no_auth)
        strings_add(&child.argv, "--no-auth");
    pass_on(options, server_flags, &child.argv);
    unlink(ready_file);
    return supervisor_add(supervisor, child, has_written, ready_file, err) &&
           pin_port(&supervisor->children[supervisor->count - 1], dir, err) &&
           learn_endpoint(service, options, err);
}

struct arrival {
    struct client *client;
    char *name;
    int64_t since;
};

static bool node_has_joined(void *context, pid_t pid) {
    (void)pid;
    const struct arrival *arrival = context;
    OWNED(buffer_clear) struct buffer path = {0};
    OWNED(drop_json) json_t *node = NULL;
    struct error err;
    buffer_add_text(&path, "/nodes/");
    text_add_url_part(&path, arrival->name);
    return client_call(arrival->client, "GET", path.data, NULL, &node, &err) &&
           member_time(node, "seen_at") >= arrival->since &&
           !text_equal(member(node, "state"), "offline");
}

/* The host's name when DIR was first used: a container gets a new one each time. */
static bool choose_node_name(const char *dir, const struct options *options, char **name,
                             struct error *err) {
    OWNED(drop_memory) char *path = path_join(dir, "node-name");
    if (!passed(options, "name") && file_exists(path))
        return read_line_of(dir, "node-name", name, err);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    *name = xstrdup(passed(options, "name") ? passed(options, "name")
                    : name_is_valid(host)   ? host
                                            : "local");
    return !name_is_valid(*name) || file_replace(path, *name, strlen(*name), 0600, false, err);
}

static bool start_worker(struct local_service *service, const struct options *options,
                         struct error *err) {
    const char *dir = service->supervisor.dir;
    OWNED(drop_memory) char *name = NULL;
    if (!choose_node_name(dir, options, &name, err))
        return false;
    struct child child = {
        .name = "worker", .folder = dir, .stop_signal = SIGTERM, .start_timeout = MINUTE};
    child.may_finish = passed(options, "leave-when-idle") || passed(options, "drain-after");
    strings_add_owned(&child.argv, program_beside("jobsubmit-worker"));
    add_flag(&child.argv, "server", service->endpoint.url);
    add_flag(&child.argv, "name", name);
    add_path_flag(&child.argv, "token-file", dir, "token");
    add_path_flag(&child.argv, "dir", dir, "worker");
    if (service->endpoint.ca_file)
        add_flag(&child.argv, "ca-file", service->endpoint.ca_file);
    if (geteuid() == 0 && !passed(options, "run-as"))
        add_flag(&child.argv, "run-as", "root");
    pass_on(options, worker_flags, &child.argv);
    struct arrival arrival = {endpoint_connect(&service->endpoint), name, clock_now()};
    bool joined = supervisor_add(&service->supervisor, child, node_has_joined, &arrival, err);
    client_free(arrival.client);
    return joined;
}

static bool check_answers(const struct endpoint *endpoint, struct error *err) {
    struct client *client = endpoint_connect(endpoint);
    bool answers = client_call(client, "GET", "/readyz", NULL, NULL, err);
    client_free(client);
    return answers ||
           fail_prefix(
               err,
               "The server started, but cannot be used from here; --url sets the address to use. ");
}

bool local_service_start(struct local_service *service, const char *dir,
                         const struct options *options, struct error *err) {
    *service = (struct local_service){.supervisor.dir = dir};
    OWNED(drop_memory) char *endpoint_file = path_join(dir, ENDPOINT_FILE);
    unlink(endpoint_file);
    supervisor_stop_orphans(dir);
    return check_is_beside("jobsubmit-server", err) &&
           (options->up.no_worker || check_is_beside("jobsubmit-worker", err)) &&
           start_database(service, options, err) && start_server(service, options, err) &&
           check_answers(&service->endpoint, err) &&
           (options->up.no_worker || start_worker(service, options, err)) &&
           endpoint_save(&service->endpoint, endpoint_file, err);
}

void local_service_stop(struct local_service *service) {
    OWNED(drop_memory) char *endpoint_file = path_join(service->supervisor.dir, ENDPOINT_FILE);
    unlink(endpoint_file);
    supervisor_stop(&service->supervisor);
    postgres_clear(&service->postgres);
    endpoint_clear(&service->endpoint);
}
