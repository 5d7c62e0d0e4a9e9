#include "store/retention.h"

#include "store/query.h"

bool store_forget(struct store *store, int64_t keep_jobs, int64_t lock_ttl, int64_t warn_after,
                  bool *more, struct error *err) {
    int64_t jobs, data;
    if (!query_integer(store, SQL(purge_expired_jobs, INTEGER(keep_jobs)), &jobs, err) ||
        !query_integer(store, SQL(purge_old_data, INTEGER(keep_jobs), INTEGER(lock_ttl)), &data,
                       err))
        return false;
    *more = jobs + data > 0;
    return query_run(store, SQL(purge_waits, INTEGER(warn_after)), err);
}

bool store_vacuum(struct store *store, struct error *err) {
    return query_run(store, PLAIN_SQL(vacuum_live), err);
}

bool store_storage_used(struct store *store, int64_t *out, struct error *err) {
    return query_integer(store, PLAIN_SQL(storage_used), out, err);
}
