/* Tokens, of which only hashes are stored, and the installation's key. */
#pragma once

#include "store/store.h"

struct stored_token {
    const char *role, *owner, *account;
    struct optional_integer remaining; /* Until it expires. */
};

/* The run that a job's token is for. */
struct token_run {
    int64_t key, attempt; /* Of its job. */
    const char *id, *owner, *account;
    const char *lineage; /* The job and its ancestors, for ancestors_parse(). */
    bool open;
    bool may_return; /* It was lost with its node, and would be taken back. */
};

struct expiring_token {
    const char *id, *role, *owner;
    int64_t remaining;
};

RECORDS(expiring_tokens, struct expiring_token);

/* For these two, *result is NULL if there is none. */
bool store_find_token(struct store *store, const char *hash, struct stored_token *out,
                      struct result **result, struct error *err);
bool store_find_token_run(struct store *store, int64_t run, struct token_run *out,
                          struct result **result, struct error *err);
/* Of one owner, or of all for NULL. */
bool store_expiring_tokens(struct store *store, const char *owner, int64_t within,
                           struct expiring_tokens *out, struct error *err);
/* Returns its description as JSON. */
bool store_create_token(struct store *store, const char *hash, const struct stored_token *token,
                        char **out, struct error *err);
bool store_add_admin_token(struct store *store, const char *hash, bool *was_revoked,
                           struct error *err);
bool store_revoke_token(struct store *store, const char *id, bool *found, struct error *err);
bool store_list_tokens(struct store *store, struct page_request page, struct page *out,
                       struct error *err);
/* Returns the fingerprint of the key that the database was first used with. */
bool store_claim_installation(struct store *store, const char *fingerprint, char **first,
                              struct error *err);
