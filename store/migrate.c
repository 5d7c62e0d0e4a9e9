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

static bool fail_not_ours(const char *what, struct error *err) {
    return fail(err, ERROR_CONFLICT,
                "This database has another program's %s, and was left as it is. Give jobsubmit a "
                "database of its own (`createdb --owner ROLE jobsubmit`), or in this one a schema "
                "of its own (`CREATE SCHEMA AUTHORIZATION ROLE`), if no other program uses ROLE.",
                what);
}

struct ownership {
    bool is_ours;
};

static const struct columns ownership_columns = {COLUMNS(ownership, COLUMN(ownership, is_ours))};

static bool check_own_table(struct connection *connection, struct error *err) {
    OWNED(drop_result) struct result *result = NULL;
    struct ownership table = {0};
    if (!connection_run(connection, PLAIN_SQL(migration_own_table), &result, err))
        return false;
    result_decode(result, &ownership_columns, &table, 1);
    return table.is_ours || fail_not_ours("table schema_migrations", err);
}

static bool apply_migrations(struct connection *connection, int version, struct error *err) {
    if (version > MIGRATION_COUNT)
        return fail(err, ERROR_CONFLICT,
                    "The database has schema %d, and this server knows only up to %d; run the "
                    "newer jobsubmit-server that migrated it.",
                    version, MIGRATION_COUNT);
    if (version > 0 && version < MIGRATION_COUNT &&
        !connection_run_script(connection, &sql_migration_fence, err))
        return false;
    for (; version < MIGRATION_COUNT; version++) {
        log_info("Applying migration %s.", migration_files[version]->name);
        if (!connection_run_script(connection, migration_files[version], err))
            return version == 0 && connection->fault == FAULT_NAME_TAKEN &&
                   fail_not_ours("tables, with names that jobsubmit uses", err);
        if (!connection_run(connection, SQL(migration_record, INTEGER(version + 1)), NULL, err))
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

struct migration_state {
    int64_t version;
    const char *encoding;
    bool has_routines;
};

static const struct columns state_columns = {
    COLUMNS(migration_state, COLUMN(migration_state, version), COLUMN(migration_state, encoding),
            COLUMN(migration_state, has_routines))};

int store_schema_version(void) {
    return MIGRATION_COUNT;
}

/* All in one transaction, which closing the connection rolls back. */
bool store_migrate(const char *url, struct error *err) {
    OWNED(drop_connection) struct connection *connection = NULL;
    OWNED(drop_result) struct result *result = NULL;
    if (!connection_check_pooling(url, WRITABLE_HOST, err) ||
        !connection_open(url, WRITABLE_HOST, &connection, err) || !check_version(connection, err) ||
        !connection_run_script(connection, &sql_migration_begin, err) ||
        !check_own_table(connection, err) ||
        !connection_run(connection, SQL(migration_state, TEXT(routines_schema())), &result, err))
        return false;

    struct migration_state state = {0};
    result_decode(result, &state_columns, &state, 1);
    if (!text_equal(state.encoding, "UTF8"))
        return fail(err, ERROR_INVALID,
                    "The database's encoding is %s; make one with createdb -E UTF8 -T template0.",
                    state.encoding);
    return apply_migrations(connection, (int)state.version, err) &&
           (state.has_routines || install_routines(connection, err)) &&
           connection_run_script(connection, &sql_migration_commit, err);
}
