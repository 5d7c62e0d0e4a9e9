/* The servers' shared secret, and all that is sealed or signed with it. */
#pragma once

#include "base/digest.h"
#include "base/json.h"
#include "store/store.h"

struct keys;

/* The first line of a file, which is made, with `fresh` in it, if it does not exist. */
bool secret_file_open(const char *path, const char *fresh, char **out, struct error *err);

/* Refuses a key other than the database's own, unless `lost`, which may be NULL, names that one. */
bool keys_open(struct store *store, const char *path, const char *lost, struct keys **out,
               struct error *err);
/* By which a database knows the key in that file. */
bool keys_fingerprint(const char *path, struct digest *out, struct error *err);
void keys_free(struct keys *keys);

/* An HMAC, with a separate key for each purpose. */
struct digest keys_sign(const struct keys *keys, const char *purpose, const char *text);
/* Sealed secrets open only for the job that they were sealed for. None give no bytes. */
void keys_seal(const struct keys *keys, const char *job_id, const json_t *secrets,
               struct buffer *out);
/* No bytes give an empty object. */
bool keys_unseal(const struct keys *keys, const char *job_id, struct bytes bytes, json_t **out,
                 struct error *err);
