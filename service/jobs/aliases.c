#include "service/jobs/aliases.h"

#include "base/text.h"
#include "store/lists.h"
#include "store/store.h"

bool aliases_find_job(struct service *service, const struct caller *caller, const char *name,
                      enum access access, struct job_record *out, struct error *err) {
    OWNED(drop_memory) char *id = NULL;
    return store_find_alias(service->requests, caller_viewer(caller), name, caller->owner, &id,
                            err) &&
           job_find(service, caller, id ? id : name, access, out, err);
}

bool aliases_put_package(struct service *service, const struct caller *caller, const char *name,
                         const struct upload *upload, struct error *err) {
    struct package_id id = upload_id(upload);
    return packages_check(service, upload, err) &&
           packages_store(service, caller->owner, upload, err) &&
           store_put_package_alias(service->transfers, caller->owner, name, id.text, err);
}

bool aliases_use_package(struct service *service, const struct caller *caller, const char *name,
                         struct package_id *out, struct error *err) {
    OWNED(drop_memory) char *id = NULL;
    if (!store_use_package_alias(service->requests, caller->owner, name, &id, err))
        return false;
    if (!id)
        return fail(err, ERROR_NOT_FOUND, "Package %.200s does not exist; upload it first.", name);
    text_copy(out->text, sizeof out->text, id);
    return true;
}
