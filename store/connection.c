#include "store/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "job/codes.h"
#include "store/primary.h"

/* A database that has stopped answering must become a 503 rather than a hang. One that works
 * gives up sooner by itself (sql/session/session_settings.sql). */
#define ANSWER_TIMEOUT (30 * SECOND)
#define MAX_PARAMS 16
#define READING_TIME SECOND
#define POOLING_ROUNDS 3

static char schema_name[32];

static void name_routines_schema(void) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    for (const struct embedded *const *file = routine_files; *file; file++)
        sha256_update(&hash, strlen((*file)->text), (const uint8_t *)(*file)->text);
    snprintf(schema_name, sizeof schema_name, "jobsubmit_%.12s", digest_finish(&hash).hex);
}

const char *routines_schema(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_routines_schema);
    return schema_name;
}

static bool fail_unavailable(const char *detail, struct error *err) {
    int length = (int)strcspn(detail, "\n");
    error_set(err, ERROR_UNAVAILABLE, "The database is not available: %.*s", length, detail);
    err->code = "database_unavailable";
    return false;
}

bool fail_unwritable(enum fault fault, struct error *err) {
    return store_fail_hindered(fault == FAULT_READ_ONLY ? &database_read_only : &database_full,
                               err);
}

static enum fault fault_of(const char *state) {
    return text_starts_with(state, "40") ? FAULT_DEADLOCK
           : text_equal(state, "25006")  ? FAULT_READ_ONLY
           : text_equal(state, "53100")  ? FAULT_DISK_FULL
           : text_equal(state, "42P07")  ? FAULT_NAME_TAKEN
                                         : FAULT_NONE;
}

static bool check_result(struct connection *connection, const char *name, const PGresult *result,
                         struct error *err) {
    ExecStatusType status = PQresultStatus(result);
    if (result && (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK))
        return true;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message)
        return fail_unavailable(PQerrorMessage(connection->pg), err);
    if (text_starts_with(state, "JS"))
        return fail_refused(message, PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL),
                            PQresultErrorField(result, PG_DIAG_COLUMN_NAME), err);

    connection->fault = fault_of(state);
    if (connection->fault == FAULT_READ_ONLY && !connection->reads_until)
        primary_end_era(connection->era);
    if (connection->fault == FAULT_READ_ONLY || connection->fault == FAULT_DISK_FULL)
        return fail_unwritable(connection->fault, err);
    /* Connection, rollback, resources, operator intervention, I/O. */
    static const char *const passing[] = {"08", "40", "53", "57", "58"};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (text_starts_with(state, passing[i]))
            return fail_unavailable(message, err);
    return fail(err, ERROR_INTERNAL, "The database refused %s: %s (%s).", name, message, state);
}

static bool await_socket(PGconn *pg, short events, int64_t deadline) {
    struct pollfd socket = {.fd = PQsocket(pg), .events = events};
    int ready;
    do
        ready = poll(&socket, 1, (int)max_i64(deadline - clock_monotonic(), 0));
    while (ready < 0 && errno == EINTR);
    return ready > 0 && (socket.revents == POLLOUT || PQconsumeInput(pg));
}

/* Sends what is pending, and reads to the end, which comes after the commit. An error replaces
 * an earlier result, since the commit itself may fail. False if the connection is of no more use.
 */
static bool exchange(PGconn *pg, PGresult **out) {
    int64_t deadline = clock_monotonic() + ANSWER_TIMEOUT;
    for (int pending; (pending = PQflush(pg)) != 0;)
        if (pending < 0 || !await_socket(pg, POLLIN | POLLOUT, deadline))
            return false;
    for (;;) {
        while (PQisBusy(pg))
            if (!await_socket(pg, POLLIN, deadline))
                return false;
        PGresult *result = PQgetResult(pg);
        if (!result)
            return PQstatus(pg) == CONNECTION_OK;
        PQclear(*out);
        *out = result;
    }
}

static void drop_pg_result(PGresult **result) {
    PQclear(*result);
}

static bool finish(struct connection *connection, const char *name, bool sent, struct result **out,
                   struct error *err) {
    OWNED(drop_pg_result) PGresult *result = NULL;
    if (!sent || !exchange(connection->pg, &result)) {
        const char *reason = PQerrorMessage(connection->pg);
        fail_unavailable(*reason ? reason : "it did not answer in time", err);
        PQfinish(TAKE(connection->pg));
        return false;
    }
    if (!check_result(connection, name, result, err))
        return false;
    if (out)
        *out = (struct result *)TAKE(result);
    return true;
}

/* Adds a parameter that is not text or bytes already. */
static void encode_param(const struct param *param, struct buffer *out) {
    if (param->type == PARAM_INTEGER)
        buffer_add_integer(out, param->number);
    if (param->type == PARAM_JSON && param->data)
        buffer_add_json(out, param->data);
    if (param->type != PARAM_KEYS)
        return;
    buffer_add_byte(out, '{');
    for (int64_t i = 0; i < param->number; i++) {
        buffer_add_text(out, i ? "," : "");
        buffer_add_integer(out, ((const int64_t *)param->data)[i]);
    }
    buffer_add_byte(out, '}');
}

static bool send_query(PGconn *pg, struct query query) {
    struct buffer encoded[MAX_PARAMS] = {0};
    const char *values[MAX_PARAMS] = {0};
    int sizes[MAX_PARAMS] = {0}, binary[MAX_PARAMS] = {0}, count = 0;
    for (const struct param *param = query.params; param->type && count < MAX_PARAMS;
         param++, count++) {
        encode_param(param, &encoded[count]);
        values[count] = encoded[count].data ? encoded[count].data : param->data;
        binary[count] = param->type == PARAM_BYTES;
        sizes[count] = binary[count] ? (int)param->number : 0;
    }
    bool sent = PQsendQueryPrepared(pg, query.statement->name, count, values, sizes, binary, 1);
    for (int i = 0; i < count; i++)
        buffer_clear(&encoded[i]);
    return sent;
}

bool connection_run(struct connection *connection, struct query query, struct result **out,
                    struct error *err) {
    const struct embedded *statement = query.statement;
    connection->fault = FAULT_NONE;
    buffer_truncate(&connection->announced, 0);
    if (!connection->prepared[statement->index]) {
        bool sent = PQsendPrepare(connection->pg, statement->name, statement->text, 0, NULL);
        if (!finish(connection, statement->name, sent, NULL, err))
            return false;
        connection->prepared[statement->index] = true;
    }
    return finish(connection, statement->name, send_query(connection->pg, query), out, err);
}

bool connection_run_script(struct connection *connection, const struct embedded *script,
                           struct error *err) {
    OWNED(drop_pg_result) PGresult *result = PQexec(connection->pg, script->text);
    return check_result(connection, script->name, result, err);
}

static void receive_notice(void *context, const PGresult *notice) {
    struct connection *connection = context;
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    if (text_equal(PQresultErrorField(notice, PG_DIAG_SQLSTATE), "JS000")) {
        buffer_add_text(&connection->announced, message);
        buffer_add_byte(&connection->announced, ' ');
    } else if (message) {
        log_warning("The database says: %s", message);
    }
}

/* For failure_event() in routines/attempts.sql. */
static json_t *retry_budgets(void) {
    json_t *budgets = json_object();
    for (enum failure_kind kind = 0; kind < FAILURE_KIND_COUNT; kind++)
        if (failure_kinds[kind].retried_by)
            json_object_set_new(budgets, failure_kinds[kind].name,
                                json_string(failure_kinds[kind].retried_by));
    return budgets;
}

static bool dial(const char *url, enum destination destination, struct connection **out,
                 struct error *err) {
    struct primary only = destination == LAST_PRIMARY ? primary_last() : (struct primary){0};
    /* The URL overrides what stands before it, and an empty value is none. libpq's own defaults
     * wait for hours. */
    const char *const settings[][2] = {
        {"connect_timeout", destination == LAST_PRIMARY ? "2" : "5"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "3"},
        {"tcp_user_timeout", "25000"},
        {"fallback_application_name", "jobsubmit-server"},
        {"target_session_attrs", "read-write"},
        {"dbname", url},
        {"client_encoding", "UTF8"},
        {"target_session_attrs", destination == WRITABLE_HOST ? "" : "any"},
        {"host", only.host},
        {"hostaddr", only.address},
        {"port", only.port},
    };
    const char *keys[COUNT_OF(settings) + 1] = {0}, *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    OWNED(drop_connection) struct connection *connection = xcalloc(1, sizeof *connection);
    connection->era = primary_era();
    connection->pg = PQconnectdbParams(keys, values, 1);
    if (PQstatus(connection->pg) != CONNECTION_OK || PQsetnonblocking(connection->pg, 1) != 0)
        return fail_unavailable(PQerrorMessage(connection->pg), err);
    PQsetNoticeReceiver(connection->pg, receive_notice, connection);
    *out = TAKE(connection);
    return true;
}

bool connection_open(const char *url, enum destination destination, struct connection **out,
                     struct error *err) {
    OWNED(drop_connection) struct connection *connection = NULL;
    if (!dial(url, destination, &connection, err))
        return false;
    if (destination == WRITABLE_HOST)
        primary_note(connection->pg);
    else
        connection->reads_until = clock_monotonic() + READING_TIME;
    if (destination == LAST_PRIMARY &&
        text_equal(PQparameterStatus(connection->pg, "in_hot_standby"), "on"))
        return fail_unavailable("it has become a standby", err);
    /* After ALTER DATABASE, the older sessions would go on writing, and say that all is well. */
    if (destination == LAST_PRIMARY &&
        text_equal(PQparameterStatus(connection->pg, "default_transaction_read_only"), "on"))
        primary_end_era(connection->era);
    OWNED(drop_json) json_t *budgets = retry_budgets();
    if (!connection_run(connection, SQL(session_settings, TEXT(routines_schema()), JSON(budgets)),
                        NULL, err))
        return false;
    *out = TAKE(connection);
    return true;
}

/* Prepares and sets nothing, since that would stay behind in a session that others share. */
static bool ask_for_backend(struct connection *connection, long *pid, struct error *err) {
    OWNED(drop_result) struct result *result = NULL;
    if (!finish(connection, sql_backend.name, PQsendQuery(connection->pg, sql_backend.text),
                &result, err))
        return false;
    *pid = strtol(PQgetvalue((PGresult *)result, 0, 0), NULL, 10);
    return true;
}

/* A pooler shows its clients a process id of its own making. One that pools by transaction then
 * gives two clients the same backend, or one client several. */
bool connection_check_pooling(const char *url, enum destination destination, struct error *err) {
    OWNED(drop_connection) struct connection *one = NULL;
    OWNED(drop_connection) struct connection *other = NULL;
    long first, again, others;
    if (!dial(url, destination, &one, err) || !ask_for_backend(one, &first, err))
        return false;
    if (first == PQbackendPID(one->pg))
        return true;
    if (!dial(url, destination, &other, err))
        return false;
    for (int round = 0; round < POOLING_ROUNDS; round++) {
        if (!ask_for_backend(one, &again, err) || !ask_for_backend(other, &others, err))
            return false;
        if (again != first || others == first)
            return fail(err, ERROR_INVALID,
                        "--database leads to a pooler in transaction mode, such as PgBouncer, and "
                        "jobsubmit needs sessions of its own. Give it PostgreSQL's own address, or "
                        "set pool_mode=session and pool_size=30 for its database.");
    }
    return true;
}

bool connection_is_alive(struct connection *connection) {
    if (!connection->pg || (connection->reads_until ? clock_monotonic() > connection->reads_until
                                                    : connection->era != primary_era()))
        return false;
    /* An idle connection has something to read only when the server is closing it. */
    struct pollfd socket = {.fd = PQsocket(connection->pg), .events = POLLIN | POLLRDHUP};
    return poll(&socket, 1, 0) == 0;
}

void drop_connection(struct connection **connection) {
    if (!*connection)
        return;
    PQfinish((*connection)->pg);
    buffer_clear(&(*connection)->announced);
    free(TAKE(*connection));
}
