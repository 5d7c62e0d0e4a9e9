/* Making and revoking tokens. Only their hashes are stored. */
#pragma once

#include "base/json.h"
#include "service/service.h"

/* Makes --admin-token-file if it is missing, and its token known to the database. */
bool tokens_install_admin(struct service *service, struct error *err);
/* Returns the token's description, with the token itself. */
bool tokens_create(struct service *service, const json_t *request, json_t **out, struct error *err);
/* Once it returns, no server accepts the token. */
bool tokens_revoke(struct service *service, const char *id, struct error *err);
