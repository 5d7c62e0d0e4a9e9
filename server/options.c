#include "server/options.h"

#include "api/http/address.h"
#include "base/files.h"
#include "base/flags.h"
#include "client/destination.h"

#define AT(member) offsetof(struct server_options, member)

static const struct flag flags[] = {
    {"database", 0, FLAG_TEXT, AT(service.database), "URL",
     "PostgreSQL, as a URL or a connection string (required)"},
    {"listen", 0, FLAG_TEXT, AT(listener.address), "HOST:PORT",
     "where to serve (default 127.0.0.1:8642; port 0 picks one)"},
    {"admin-token-file", 0, FLAG_TEXT, AT(service.admin_token_file), "FILE",
     "the admin's token; made if missing (default: `token` in the data folder)"},
    {"secret-key-file", 0, FLAG_TEXT, AT(service.secret_key_file), "FILE",
     "the key that all servers share; made if missing (default: secret.key beside the token)"},
    {"no-auth", 0, FLAG_SWITCH, AT(service.no_auth), NULL,
     "let everyone on this machine be the admin; only on loopback"},
    {"tls-cert", 0, FLAG_TEXT, AT(listener.tls_cert), "FILE", "serve HTTPS with this PEM chain"},
    {"tls-key", 0, FLAG_TEXT, AT(listener.tls_key), "FILE", "the certificate's key"},
    {"warn-after", 0, FLAG_DURATION, AT(service.warn_after), "TIME",
     "how long a wait lasts before it is a warning (default 30s)"},
    {"stall-after", 0, FLAG_DURATION, AT(service.stall_after), "TIME",
     "how long a job does nothing before it is stalled (default 10m)"},
    {"node-timeout", 0, FLAG_DURATION, AT(service.node_timeout), "TIME",
     "how long a node is silent before its jobs are lost (default 60s)"},
    {"keep-jobs", 0, FLAG_DURATION, AT(service.keep_jobs), "TIME",
     "how long finished jobs and unused packages stay (default 30d)"},
    {"lock-ttl", 0, FLAG_DURATION, AT(service.lock_ttl), "TIME",
     "how long new jobs reuse a resolved environment (default 24h)"},
    {"max-package", 0, FLAG_SIZE, AT(service.max_package), "SIZE",
     "the largest upload (default 2GiB)"},
    {"max-unpacked", 0, FLAG_SIZE, AT(service.max_unpacked), "SIZE",
     "the most that a package may unpack to (default 20GiB)"},
    {"max-entries", 0, FLAG_INTEGER, AT(service.max_entries), "N",
     "the most files and folders in a package (default 1000000)"},
    {"max-log", 0, FLAG_SIZE, AT(service.max_log), "SIZE",
     "the most output kept of an attempt: its head and its tail (default 1GiB)"},
    {"max-outputs", 0, FLAG_SIZE, AT(service.max_outputs), "SIZE",
     "the most that an attempt's output files may come to (default 10GiB)"},
    {"max-storage", 0, FLAG_SIZE, AT(service.max_storage), "SIZE",
     "refuse new work past this much in packages, logs and outputs (default none)"},
    {"max-connections", 0, FLAG_INTEGER, AT(listener.max_connections), "N",
     "answer 503 past this many (default 16000)"},
    {"client-timeout", 0, FLAG_DURATION, AT(listener.client_timeout), "TIME",
     "close a connection that is idle or too slow for this long (default 60s)"},
    {"webhook-allow", 0, FLAG_LIST, AT(service.webhook_allow), "HOST",
     "let webhooks go to this host although its address is not public"},
    {"log-json", 0, FLAG_SWITCH, AT(log_json), NULL, "write the log as JSON lines"},
    {"quiet", 0, FLAG_SWITCH, AT(listener.quiet), NULL, "log only the requests that fail"},
    {"ready-file", 0, FLAG_TEXT, AT(ready_file), "FILE", "write the URL there once it serves"},
    {"config", 0, FLAG_CONFIG, 0, "FILE", "a YAML mapping of these flags; flags win"},
    {0},
};

static const struct usage usage = {
    .name = "jobsubmit-server",
    .synopsis = "--database URL [flags]",
    .summary = "Serves jobsubmit's API and schedules its jobs. Any number of servers may share "
               "one database.",
    .tables = (const struct flag *const[]){flags, NULL},
    .examples = "  jobsubmit-server --database postgresql:///jobsubmit\n"
                "  jobsubmit-server --config /etc/jobsubmit/server.yaml --listen 0.0.0.0:8642\n",
};

static const struct server_options defaults = {
    .service = {.warn_after = 30 * SECOND,
                .stall_after = 10 * MINUTE,
                .node_timeout = MINUTE,
                .keep_jobs = 30 * DAY,
                .lock_ttl = DAY,
                .max_package = 2 * GIB,
                .max_unpacked = 20 * GIB,
                .max_entries = 1000000,
                .max_log = GIB,
                .max_outputs = 10 * GIB},
    .listener = {.address = "127.0.0.1:8642", .max_connections = 16000, .client_timeout = MINUTE},
};

static bool check(const struct server_options *options, struct error *err) {
    const struct service_options *service = &options->service;
    const struct listener_options *listener = &options->listener;
    if (!service->database)
        return fail(err, ERROR_INVALID,
                    "--database is required; `jobsubmit up` brings a database of its own.");
    if (service->no_auth && !address_is_loopback(listener->address))
        return fail(err, ERROR_INVALID,
                    "--no-auth would let anyone who reaches %s run commands; it works only with a "
                    "--listen on loopback.",
                    listener->address);
    if (!listener->tls_cert != !listener->tls_key)
        return fail(err, ERROR_INVALID, "--tls-cert and --tls-key go together.");
    if (service->node_timeout < SECOND || listener->client_timeout < SECOND)
        return fail(err, ERROR_INVALID, "--node-timeout and --client-timeout must be at least 1s.");
    if (service->warn_after == 0)
        return fail(err, ERROR_INVALID, "--warn-after must be more than 0.");
    if (service->max_log && service->max_log < KIB)
        return fail(err, ERROR_INVALID, "--max-log must be at least 1KiB, or none.");
    if (!destination_check_allowed(&service->webhook_allow, err))
        return false;
    return service->max_entries >= 0 || fail(err, ERROR_INVALID, "--max-entries is negative.");
}

bool server_options_parse(int argc, char **argv, struct server_options *out, struct error *err) {
    *out = defaults;
    if (!flags_parse(&usage, argc, argv, out, NULL, err) || !check(out, err))
        return false;
    struct service_options *service = &out->service;
    if (!service->admin_token_file) {
        OWNED(drop_memory) char *folder = path_data_folder();
        service->admin_token_file = out->default_token_file = path_join(folder, "token");
    }
    if (!service->secret_key_file) {
        OWNED(drop_memory) char *folder = path_parent(service->admin_token_file);
        service->secret_key_file = out->default_key_file = path_join(folder, "secret.key");
    }
    return true;
}

void server_options_clear(struct server_options *options) {
    strings_clear(&options->service.webhook_allow);
    free(options->default_token_file);
    free(options->default_key_file);
}
