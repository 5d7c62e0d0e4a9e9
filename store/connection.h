/* One connection to PostgreSQL. Private to store/. */
#pragma once

#include <libpq-fe.h>

#include "base/buffer.h"
#include "store/store.h"

struct connection {
    PGconn *pg;
    bool prepared[SQL_COUNT];
    struct buffer announced; /* By the statement in flight. */
    bool deadlocked;         /* The last statement failed only for that, and may be run again. */
};

/* The schema that holds this build's routines. It is named after their text, so that servers of
 * different releases can share a database. */
const char *routines_schema(void);

bool connection_open(const char *url, struct connection **out, struct error *err);
void drop_connection(struct connection **connection);
/* False once the server has closed it or it has broken. */
bool connection_is_alive(struct connection *connection);
bool connection_run(struct connection *connection, const struct embedded *statement,
                    const struct param *params, int count, struct rows **out, struct error *err);
/* Several statements without parameters, however long they take. */
bool connection_run_script(struct connection *connection, const struct embedded *script,
                           struct error *err);

struct rows *rows_from_result(PGresult *result);
