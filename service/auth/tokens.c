#include "service/auth/tokens.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/uuid_text.h"
#include "job/fields.h"
#include "job/spec.h"
#include "service/auth/auth.h"
#include "service/auth/keys.h"
#include "store/tokens.h"

static char *new_token(void) {
    OWNED(drop_memory) char *random = random_hex(24);
    return xasprintf("js_%s", random);
}

bool tokens_install_admin(struct service *service, struct error *err) {
    const char *path = service->options.admin_token_file;
    OWNED(drop_memory) char *fresh = new_token();
    OWNED(drop_memory) char *token = NULL;
    bool revoked;
    if (!secret_file_open(path, fresh, &token, err))
        return false;
    struct digest hash = digest_of(token, strlen(token));
    if (!store_add_admin_token(service->requests, hash.hex, &revoked, err))
        return false;
    if (revoked)
        log_warning("The token in %s has been revoked; remove the file to have a new one made.",
                    path);
    return true;
}

static bool read_name(struct section request, const char *key, const char **out,
                      struct error *err) {
    if (!field_text(request, key, NAME_SIZE - 1, out, err))
        return false;
    return !*out || name_is_valid(*out) ||
           fail_member(
               err, request, key,
               "may have only letters, digits and ._@-, and starts with a letter or digit.");
}

static bool read_role(struct section request, const char **out, struct error *err) {
    if (!field_text(request, "role", NAME_SIZE, out, err))
        return false;
    for (enum role role = ROLE_ADMIN; role < ROLE_JOB; role <<= 1)
        if (text_equal(*out, role_name(role)))
            return true;
    return fail_member(err, request, "role", "must be admin, user, viewer or worker.");
}

bool tokens_create(struct service *service, const json_t *body, json_t **out, struct error *err) {
    static const char *const known[] = {"role", "owner", "account", "expires_in", NULL};
    const char *role = "user", *owner = NULL, *account = NULL;
    int64_t expires_in = 0;
    struct section request;
    if (!section_of_request(body, "A token's description", &request, err) ||
        !fields_known(request, known, NULL, err) || !read_role(request, &role, err) ||
        !read_name(request, "owner", &owner, err) ||
        !read_name(request, "account", &account, err) ||
        !field_time_limit(request, "expires_in", &expires_in, err))
        return false;
    if (!owner && text_equal(role, "user"))
        return fail_member(err, request, "owner", "is required: whose jobs are this user's?");

    OWNED(drop_memory) char *token = new_token();
    struct digest hash = digest_of(token, strlen(token));
    OWNED(drop_memory) char *description = NULL;
    struct stored_token stored = {role, owner ? owner : role, account, {true, expires_in}};
    if (!store_create_token(service->requests, hash.hex, &stored, &description, err))
        return false;
    *out = json_loads(description, 0, NULL);
    json_object_set_new(*out, "token", json_string(token));
    return true;
}

bool tokens_revoke(struct service *service, const char *id, struct error *err) {
    struct uuid_text uuid;
    bool found = false;
    if (uuid_text_parse(id, &uuid) &&
        !store_revoke_token(service->requests, uuid.text, &found, err))
        return false;
    if (!found)
        return fail(err, ERROR_NOT_FOUND, "There is no token %.64s; GET /tokens lists their ids.",
                    id);
    clock_sleep(TOKEN_CACHE_TIME);
    return true;
}
