#include "store/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"

/* A database that has stopped answering must become a 503 rather than a hang. */
#define ANSWER_TIMEOUT (30 * SECOND)
#define MAX_PARAMS 12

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

/* An error's code must outlive its result, so those that routines raise are listed here. */
static const char *known_code(const char *code) {
    static const char *const codes[] = {
        "idempotency_key_reused",
        "job_is_live",
        "alias_taken",
        "job_is_needed",
        "job_not_found",
        "no_trials",
        "outputs_too_large",
        "node_name_in_use",
        "node_not_found",
        "node_online",
        "not_joined",
        "not_leader",
        "not_live",
        "not_queued",
        "package_not_found",
        "parent_ended",
        "queue_full",
        "queue_in_use",
        "queue_not_found",
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (text_equal(code, codes[i]))
            return codes[i];
    return NULL;
}

/* An error that a routine raised through refuse(). */
static bool fail_refused(const PGresult *result, const char *status, struct error *err) {
    enum error_kind kind = text_equal(status, "404")   ? ERROR_NOT_FOUND
                           : text_equal(status, "409") ? ERROR_CONFLICT
                           : text_equal(status, "413") ? ERROR_TOO_LARGE
                           : text_equal(status, "429") ? ERROR_OVER_LIMIT
                                                       : ERROR_UNPROCESSABLE;
    error_set(err, kind, "%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    err->code = known_code(PQresultErrorField(result, PG_DIAG_MESSAGE_HINT));
    const char *field = PQresultErrorField(result, PG_DIAG_COLUMN_NAME);
    text_copy(err->field, sizeof err->field, field ? field : "");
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
        return fail_refused(result, state + 2, err);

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

static void drop_result(PGresult **result) {
    PQclear(*result);
}

static bool finish(struct connection *connection, const char *name, bool sent, struct rows **out,
                   struct error *err) {
    OWNED(drop_result) PGresult *result = NULL;
    if (!sent || !exchange(connection->pg, &result)) {
        const char *reason = PQerrorMessage(connection->pg);
        fail_unavailable(*reason ? reason : "it did not answer in time", err);
        PQfinish(TAKE(connection->pg));
        return false;
    }
    if (!check_result(connection, name, result, err))
        return false;
    if (out)
        *out = rows_from_result(TAKE(result));
    return true;
}

bool connection_run(struct connection *connection, const struct embedded *statement,
                    const struct param *params, int count, struct rows **out, struct error *err) {
    const char *name = statement->name;
    connection->deadlocked = false;
    buffer_truncate(&connection->announced, 0);
    if (!connection->prepared[statement->index]) {
        bool sent = PQsendPrepare(connection->pg, name, statement->text, 0, NULL);
        if (!finish(connection, name, sent, NULL, err))
            return false;
        connection->prepared[statement->index] = true;
    }

    char digits[MAX_PARAMS][24];
    const char *values[MAX_PARAMS];
    int sizes[MAX_PARAMS], binary[MAX_PARAMS];
    for (int i = 0; i < count && i < MAX_PARAMS; i++) {
        values[i] = params[i].data;
        binary[i] = params[i].type == PARAM_BYTES;
        sizes[i] = binary[i] ? (int)params[i].number : 0;
        if (params[i].type == PARAM_INTEGER) {
            snprintf(digits[i], sizeof digits[i], "%" PRId64, params[i].number);
            values[i] = digits[i];
        }
    }
    bool sent = count <= MAX_PARAMS &&
                PQsendQueryPrepared(connection->pg, name, count, values, sizes, binary, 1);
    return finish(connection, name, sent, out, err);
}

bool connection_run_script(struct connection *connection, const struct embedded *script,
                           struct error *err) {
    OWNED(drop_result) PGresult *result = PQexec(connection->pg, script->text);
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
    if (!connection_run(connection, &sql_session_settings, &TEXT(routines_schema()), 1, NULL, err))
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
