/* One connection to PostgreSQL. Private to store/. */
#pragma once

#include <libpq-fe.h>

#include "base/buffer.h"
#include "store/query.h"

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
/* `out` may be NULL. */
bool connection_run(struct connection *connection, struct query query, struct result **out,
                    struct error *err);
/* Several statements without parameters, however long they take. */
bool connection_run_script(struct connection *connection, const struct embedded *script,
                           struct error *err);

/* Likewise, on a connection of the pool. */
bool store_run(struct store *store, struct query query, struct result **out, struct error *err);
/* A result is libpq's own. */
void result_decode(const struct result *result, const struct columns *columns, void *records,
                   size_t count);
/* The user's error for what a routine raised through refuse(). `facts` is a JSON array. */
bool fail_refused(const char *code, const char *facts, const char *field, struct error *err);
