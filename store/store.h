/* PostgreSQL, through a pool of connections. Every statement is a file in sql/, named here as
 * sql_NAME, and is one transaction in one round trip; values travel only as parameters. Whatever
 * takes several steps is a function in routines/. */
#pragma once

#include "base/error.h"
#include "store/embedded.h"
#include "store/rows.h"

struct store_options {
    const char *url;
    int connections; /* At most; they are opened when needed. */
    /* Gets what a statement announced (routines/0_common.sql), once it has committed. */
    void (*on_change)(void *context, const char *topics);
    void *context;
};

struct param {
    enum { PARAM_TEXT, PARAM_INTEGER, PARAM_BYTES } type;
    const char *data; /* NULL is SQL's null, for text and bytes. */
    int64_t number;   /* The integer, or the size of the bytes. */
};

#define TEXT(text) ((struct param){PARAM_TEXT, (text), 0})
#define INTEGER(number) ((struct param){PARAM_INTEGER, NULL, (number)})
#define BOOLEAN(flag) TEXT((flag) ? "t" : "f")
#define BYTES(data, size) ((struct param){PARAM_BYTES, (data), (int64_t)(size)})
/* Null for 0. */
#define KEY_OR_NULL(key) ((key) ? INTEGER(key) : TEXT(NULL))

struct store *store_new(const struct store_options *options);
void store_free(struct store *store);

/* From any thread; it waits for a free connection. `out` may be NULL. After ERROR_UNAVAILABLE the
 * statement may or may not have committed. */
bool store_run(struct store *store, const struct embedded *statement, const struct param *params,
               int count, struct rows **out, struct error *err);

#define store_query(store, statement, out, err, ...)                                               \
    store_run(store, &(statement), (const struct param[]){__VA_ARGS__},                            \
              COUNT_OF(((const struct param[]){__VA_ARGS__})), out, err)
#define store_query_plain(store, statement, out, err)                                              \
    store_run(store, &(statement), NULL, 0, out, err)

/* Brings the schema and the routines up to date, under a lock; refuses a newer schema. */
bool store_migrate(const char *url, struct error *err);
