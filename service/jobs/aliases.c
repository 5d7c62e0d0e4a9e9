#include "service/jobs/aliases.h"

#include "base/text.h"
#include "store/store.h"

bool aliases_find_job(struct service *service, const struct caller *caller, const char *name,
                      enum access access, struct job_record *out, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    return store_query(service->requests, sql_find_job_alias, &rows, err, TEXT(name),
                       TEXT(caller->owner), TEXT(caller_scope(caller))) &&
           job_find(service, caller, rows_count(rows) ? rows_text(rows, 0, "id") : name, access,
                    out, err);
}

bool aliases_read(struct service *service, const struct job_record *job, struct rows **out,
                  struct error *err) {
    return store_query(service->requests, sql_read_job_alias, out, err, INTEGER(job->key));
}

bool aliases_list(struct service *service, const struct caller *caller, int64_t after,
                  int64_t limit, struct rows **out, struct error *err) {
    return store_query(service->transfers, sql_list_job_aliases, out, err, INTEGER(after),
                       TEXT(caller_scope(caller)), KEY_OR_NULL(caller->job), INTEGER(limit));
}

bool aliases_put_package(struct service *service, const struct caller *caller, const char *name,
                         const struct upload *upload, struct error *err) {
    struct package_id id = upload_id(upload);
    return packages_check(service, upload, err) &&
           packages_store(service, caller->owner, upload, err) &&
           store_query(service->transfers, sql_put_package_alias, NULL, err, TEXT(caller->owner),
                       TEXT(name), TEXT(id.text));
}

bool aliases_use_package(struct service *service, const struct caller *caller, const char *name,
                         struct package_id *out, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_use_package_alias, &rows, err, TEXT(caller->owner),
                     TEXT(name)))
        return false;
    if (rows_count(rows) == 0)
        return fail(err, ERROR_NOT_FOUND, "Package %.200s does not exist; upload it first.", name);
    text_copy(out->text, sizeof out->text, rows_text(rows, 0, "id"));
    return true;
}
