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

/* A database that has stopped answering must become a 503 rather than a hang. One that works
 * gives up sooner by itself (sql/session/session_settings.sql). */
#define ANSWER_TIMEOUT (30 * SECOND)
#define MAX_PARAMS 16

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

    connection->deadlocked = text_starts_with(state, "40");
    /* Connection, rollback, resources, operator intervention, I/O; and a standby. */
    static const char *const passing[] = {"08", "40", "53", "57", "58", "25006"};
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
    connection->deadlocked = false;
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

bool connection_open(const char *url, struct connection **out, struct error *err) {
    /* The URL overrides what stands before it. libpq's own defaults wait for hours. */
    const char *const settings[][2] = {
        {"connect_timeout", "5"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "3"},
        {"tcp_user_timeout", "25000"},
        {"fallback_application_name", "jobsubmit-server"},
        {"target_session_attrs", "read-write"},
        {"dbname", url},
        {"client_encoding", "UTF8"},
    };
    const char *keys[COUNT_OF(settings) + 1] = {0}, *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    OWNED(drop_connection) struct connection *connection = xcalloc(1, sizeof *connection);
    connection->pg = PQconnectdbParams(keys, values, 1);
    if (PQstatus(connection->pg) != CONNECTION_OK || PQsetnonblocking(connection->pg, 1) != 0)
        return fail_unavailable(PQerrorMessage(connection->pg), err);
    PQsetNoticeReceiver(connection->pg, receive_notice, connection);
    OWNED(drop_json) json_t *budgets = retry_budgets();
    if (!connection_run(connection, SQL(session_settings, TEXT(routines_schema()), JSON(budgets)),
                        NULL, err))
        return false;
    *out = TAKE(connection);
    return true;
}

bool connection_is_alive(struct connection *connection) {
    if (!connection->pg)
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
