#include "store/channel.h"

#include "store/connection.h"
#include "store/primary.h"

struct channel {
    struct connection *connection;
};

bool channel_open(const char *url, struct channel **out, struct error *err) {
    OWNED(drop_connection) struct connection *connection = NULL;
    if (!connection_open(url, WRITABLE_HOST, &connection, err) ||
        !connection_run(connection, PLAIN_SQL(listen), NULL, err))
        return false;
    *out = xcalloc(1, sizeof **out);
    (*out)->connection = TAKE(connection);
    return true;
}

void channel_close(struct channel *channel) {
    if (channel)
        drop_connection(&channel->connection);
    free(channel);
}

int channel_fd(const struct channel *channel) {
    return PQsocket(channel->connection->pg);
}

bool channel_send(struct channel *channel, const char *message, struct error *err) {
    return connection_run(channel->connection, SQL(notify, TEXT(message)), NULL, err);
}

bool channel_receive(struct channel *channel, void (*take)(void *context, const char *message),
                     void *context, struct error *err) {
    PGconn *pg = channel->connection->pg;
    if (!PQconsumeInput(pg))
        return fail(err, ERROR_UNAVAILABLE, "The database closed the connection.");
    if (channel->connection->era != primary_era())
        return fail_unwritable(FAULT_READ_ONLY, err);
    for (PGnotify *notification; (notification = PQnotifies(pg)); PQfreemem(notification))
        if (notification->be_pid != PQbackendPID(pg))
            take(context, notification->extra);
    return true;
}
