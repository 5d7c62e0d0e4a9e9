#include "options/server.h"

#include "base/units.h"

#define AT(member) offsetof(struct server_options, member)

const struct flag server_setup_flags[] = {
    {"database", 0, FLAG_TEXT, AT(service.database), "URL",
     "PostgreSQL, as a URL or a connection string (required)."},
    {"admin-token-file", 0, FLAG_TEXT, AT(service.admin_token_file), "FILE",
     "The admin's token; made if missing (default: `token` in the data folder)."},
    {"ready-file", 0, FLAG_TEXT, AT(ready_file), "FILE", "Write the URL there once it serves."},
    {"config", 0, FLAG_CONFIG, 0, "FILE", "A YAML mapping of these flags; flags win."},
    {0},
};

const struct flag server_flags[] = {
    {"listen", 0, FLAG_TEXT, AT(listener.address), "HOST:PORT",
     "Where to serve (default 127.0.0.1:8642; port 0 picks one)."},
    {"secret-key-file", 0, FLAG_TEXT, AT(service.secret_key_file), "FILE",
     "The key that all servers share; made if missing (default: secret.key beside the token)."},
    {"no-auth", 0, FLAG_SWITCH, AT(service.no_auth), NULL,
     "Let everyone on this machine be the admin; only on loopback."},
    {"tls-cert", 0, FLAG_TEXT, AT(listener.tls_cert), "FILE", "Serve HTTPS with this PEM chain."},
    {"tls-key", 0, FLAG_TEXT, AT(listener.tls_key), "FILE", "The certificate's key."},
    {"warn-after", 0, FLAG_DURATION, AT(service.warn_after), "DURATION",
     "How long a wait lasts before it is a warning (default 30s)."},
    {"stall-after", 0, FLAG_DURATION, AT(service.stall_after), "DURATION",
     "How long a job does nothing before it is stalled (default 10m)."},
    {"node-timeout", 0, FLAG_DURATION, AT(service.node_timeout), "DURATION",
     "How long a node is silent before its jobs are lost (default 60s)."},
    {"keep-jobs", 0, FLAG_DURATION, AT(service.keep_jobs), "DURATION",
     "How long finished jobs and unused packages stay (default 30d)."},
    {"lock-ttl", 0, FLAG_DURATION, AT(service.lock_ttl), "DURATION",
     "How long new jobs reuse a resolved environment (default 24h)."},
    {"max-package", 0, FLAG_SIZE, AT(service.max_package), "SIZE",
     "The largest upload (default 2GiB)."},
    {"max-unpacked", 0, FLAG_SIZE, AT(service.max_unpacked), "SIZE",
     "The most that a package may unpack to (default 20GiB)."},
    {"max-entries", 0, FLAG_INTEGER, AT(service.max_entries), "N",
     "The most files and folders in a package (default 1000000)."},
    {"max-log", 0, FLAG_SIZE, AT(service.max_log), "SIZE",
     "The most output kept of an attempt: its head and its tail (default 1GiB)."},
    {"max-outputs", 0, FLAG_SIZE, AT(service.max_outputs), "SIZE",
     "The most that an attempt's output files may come to (default 10GiB)."},
    {"max-storage", 0, FLAG_SIZE, AT(service.max_storage), "SIZE",
     "Refuse new work past this much in packages, logs and outputs (default none)."},
    {"max-spool", 0, FLAG_SIZE, AT(service.max_spool), "SIZE",
     "The most that uploads under way may take in the temporary folder (default 20GiB)."},
    {"max-connections", 0, FLAG_INTEGER, AT(listener.max_connections), "N",
     "Answer 503 past this many connections (default 16000)."},
    {"client-timeout", 0, FLAG_DURATION, AT(listener.client_timeout), "DURATION",
     "Close a connection that is idle or too slow for this long (default 60s)."},
    {"webhook-allow", 0, FLAG_LIST, AT(service.webhook_allow), "HOST",
     "Let webhooks go to this host although its address is not public."},
    {"log-json", 0, FLAG_SWITCH, AT(log_json), NULL, "Write the server's log as JSON lines."},
    {"quiet", 0, FLAG_SWITCH, AT(listener.quiet), NULL, "Log only the requests that fail."},
    {0},
};

const struct server_options server_defaults = {
    .service = {.warn_after = 30 * SECOND,
                .stall_after = 10 * MINUTE,
                .node_timeout = MINUTE,
                .keep_jobs = 30 * DAY,
                .lock_ttl = DAY,
                .max_package = 2 * GIB,
                .max_unpacked = 20 * GIB,
                .max_entries = 1000000,
                .max_log = GIB,
                .max_outputs = 10 * GIB,
                .max_spool = 20 * GIB},
    .listener = {.address = "127.0.0.1:8642", .max_connections = 16000, .client_timeout = MINUTE},
};
