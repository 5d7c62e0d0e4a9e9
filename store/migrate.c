/* Brings a database up to this build: the numbered migrations, and then the routines. */
#include "base/log.h"
#include "base/text.h"
#include "store/connection.h"

#define OLDEST_POSTGRESQL 14

/* An older one would accept the routines, and then fail every submission. */
static bool check_version(const struct connection *connection, struct error *err) {
    int major = PQserverVersion(connection->pg) / 10000;
    return major >= OLDEST_POSTGRESQL ||
           fail(err, ERROR_INVALID, "The database runs PostgreSQL %d; upgrade it to %d or newer.",
                major, OLDEST_POSTGRESQL);
}

static bool apply_migrations(struct connection *connection, int version, struct error *err) {
    if (version > MIGRATION_COUNT)
        return fail(err, ERROR_CONFLICT,
                    "The database has schema %d, and this server knows only up to %d; run the "
                    "newer jobsubmit-server that migrated it.",
                    version, MIGRATION_COUNT);
    for (; version < MIGRATION_COUNT; version++) {
        log_info("Applying migration %s.", migration_files[version]->name);
        if (!connection_run_script(connection, migration_files[version], err) ||
            !connection_run(connection, &sql_migration_record, &INTEGER(version + 1), 1, NULL, err))
            return false;
    }
    return true;
}

static bool install_routines(struct connection *connection, struct error *err) {
    if (!connection_run_script(connection, &sql_migration_enter_routines, err))
        return false;
    for (const struct embedded *const *file = routine_files; *file; file++)
        if (!connection_run_script(connection, *file, err))
            return false;
    return true;
}

/* All in one transaction, which closing the connection rolls back. */
bool store_migrate(const char *url, struct error *err) {
    OWNED(drop_connection) struct connection *connection = NULL;
    OWNED(drop_rows) struct rows *state = NULL;
    if (!connection_open(url, &connection, err) || !check_version(connection, err) ||
        !connection_run_script(connection, &sql_migration_begin, err) ||
        !connection_run(connection, &sql_migration_state, &TEXT(routines_schema()), 1, &state, err))
        return false;

    const char *encoding = rows_text(state, 0, "encoding");
    if (!text_equal(encoding, "UTF8"))
        return fail(err, ERROR_INVALID,
                    "The database's encoding is %s; make one with createdb -E UTF8 -T template0.",
                    encoding);
    return apply_migrations(connection, (int)rows_integer(state, 0, "version"), err) &&
           (rows_bool(state, 0, "has_routines") || install_routines(connection, err)) &&
           connection_run_script(connection, &sql_migration_commit, err);
}
