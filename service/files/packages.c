#include "service/files/packages.h"

#include <stdio.h>

#include "package/archive.h"
#include "store/blob.h"

struct package_id upload_id(const struct upload *upload) {
    struct package_id id;
    snprintf(id.text, sizeof id.text, "sha256:%s", upload->digest.hex);
    return id;
}

bool packages_check(const struct service *service, const struct upload *upload, struct error *err) {
    struct package_limits limits = {service->options.max_unpacked, service->options.max_entries};
    return package_check(upload->fd, &limits, err);
}

static bool add_package(struct service *service, const char *owner, const struct upload *upload,
                        int64_t blob, bool *added, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    struct package_id id = upload_id(upload);
    if (!store_query(service->transfers, sql_add_package, &rows, err, TEXT(id.text), TEXT(owner),
                     INTEGER(upload->size), KEY_OR_NULL(blob)))
        return false;
    *added = rows_bool(rows, 0, "added");
    return true;
}

bool packages_store(struct service *service, const char *owner, const struct upload *upload,
                    struct error *err) {
    bool added;
    if (!add_package(service, owner, upload, 0, &added, err))
        return false;
    if (added)
        return true;
    int64_t blob;
    if (!service_check_storage(service, upload->size, err) ||
        !blob_store(service->transfers, upload->fd, &blob, err) ||
        !add_package(service, owner, upload, blob, &added, err))
        return false;
    service->storage_used += upload->size;
    return true;
}

static bool take_package(const struct rows *rows, const char *id, struct package *out,
                         struct error *err) {
    *out = (struct package){rows_integer(rows, 0, "blob"), rows_integer(rows, 0, "size")};
    if (rows_count(rows) > 0)
        return true;
    error_set(err, ERROR_NOT_FOUND,
              "There is no package %.80s of yours; upload it with POST /packages first.", id);
    err->code = "package_not_found";
    return false;
}

bool packages_find(struct service *service, const struct caller *caller, const char *id,
                   struct package *out, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    return store_query(service->requests, sql_find_package, &rows, err, TEXT(id),
                       TEXT(caller_scope(caller)), KEY_OR_NULL(caller->job)) &&
           take_package(rows, id, out, err);
}

bool packages_touch(struct service *service, const struct caller *caller, const char *id,
                    struct package *out, struct error *err) {
    if (caller->role == ROLE_VIEWER)
        return packages_find(service, caller, id, out, err);
    OWNED(drop_rows) struct rows *rows = NULL;
    return store_query(service->requests, sql_touch_package, &rows, err, TEXT(id),
                       TEXT(caller->owner)) &&
           take_package(rows, id, out, err);
}
