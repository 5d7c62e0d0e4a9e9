/* The pool of connections. */
#include "store/store.h"

#include "base/clock.h"
#include "store/connection.h"

#define WAIT_FOR_CONNECTION (10 * SECOND)
#define DEADLOCK_TRIES 5

struct store {
    struct store_options options;
    pthread_mutex_t mutex;
    pthread_cond_t returned;
    struct connection **idle; /* A stack, so that a light load keeps to one warm backend. */
    int idle_count, lent_count;
};

struct store *store_new(const struct store_options *options) {
    struct store *store = xcalloc(1, sizeof *store);
    *store = (struct store){
        .options = *options,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .returned = PTHREAD_COND_INITIALIZER,
        .idle = xcalloc((size_t)options->connections, sizeof *store->idle),
    };
    return store;
}

void store_free(struct store *store) {
    if (!store)
        return;
    for (int i = 0; i < store->idle_count; i++)
        drop_connection(&store->idle[i]);
    free(store->idle);
    free(store);
}

static void give_back(struct store *store, struct connection *connection) {
    if (connection && !connection->pg)
        drop_connection(&connection);
    pthread_mutex_lock(&store->mutex);
    store->lent_count--;
    if (connection)
        store->idle[store->idle_count++] = connection;
    pthread_cond_signal(&store->returned);
    pthread_mutex_unlock(&store->mutex);
}

static bool borrow(struct store *store, struct connection **out, struct error *err) {
    int64_t deadline = clock_monotonic() + WAIT_FOR_CONNECTION;
    pthread_mutex_lock(&store->mutex);
    while (store->lent_count == store->options.connections &&
           condition_wait_until(&store->returned, &store->mutex, deadline))
        continue;
    bool lent = store->lent_count < store->options.connections;
    store->lent_count += lent;
    *out = lent && store->idle_count > 0 ? store->idle[--store->idle_count] : NULL;
    pthread_mutex_unlock(&store->mutex);
    if (!lent)
        return fail(err, ERROR_UNAVAILABLE, "The database is too busy; try again shortly.");

    if (*out && !connection_is_alive(*out))
        drop_connection(out);
    if (*out || connection_open(store->options.url, out, err))
        return true;
    give_back(store, NULL);
    return false;
}

bool store_run(struct store *store, struct query query, struct result **out, struct error *err) {
    struct connection *connection;
    if (!borrow(store, &connection, err))
        return false;
    bool done;
    int tries = 0;
    do
        done = connection_run(connection, query, out, err);
    while (!done && connection->deadlocked && ++tries < DEADLOCK_TRIES);

    if (done && connection->announced.size > 0 && store->options.on_change)
        store->options.on_change(store->options.context, connection->announced.data);
    give_back(store, connection);
    return done;
}
