#include "service/auth/keys.h"

#include <errno.h>
#include <inttypes.h>
#include <nettle/chacha-poly1305.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "store/database.h"
#include "store/tokens.h"

#define MIN_SECRET_SIZE 16
#define SHOWN_FINGERPRINT 12
#define NONCE_SIZE CHACHA_POLY1305_NONCE_SIZE
#define TAG_SIZE CHACHA_POLY1305_DIGEST_SIZE

struct keys {
    struct hmac_sha256_ctx hmac;
};

/* Through a link, so that of two servers that start at once, both read the winner's. */
static bool make_secret_file(const char *path, const char *fresh, struct error *err) {
    OWNED(drop_memory) char *folder = path_parent(path);
    OWNED(drop_memory) char *draft = xasprintf("%s.%d", path, getpid());
    OWNED(drop_memory) char *line = xasprintf("%s\n", fresh);
    if (!folder_make(folder, 0755, err) ||
        !file_replace(draft, line, strlen(line), 0600, true, err))
        return false;
    bool made =
        link(draft, path) == 0 || errno == EEXIST || fail_errno(err, "Cannot make %s", path);
    unlink(draft);
    return made;
}

static bool read_secret_file(const char *path, char **out, struct error *err) {
    OWNED(drop_memory) char *text = NULL;
    if (!file_read_text(path, &text, err))
        return false;
    char *secret = text_trim(text);
    if (strlen(secret) < MIN_SECRET_SIZE || strpbrk(secret, " \t\n"))
        return fail(err, ERROR_INVALID,
                    "%s must hold one word of at least %d characters; remove it to have one made.",
                    path, MIN_SECRET_SIZE);
    *out = xstrdup(secret);
    return true;
}

bool secret_file_open(const char *path, const char *fresh, char **out, struct error *err) {
    return (file_exists(path) || make_secret_file(path, fresh, err)) &&
           read_secret_file(path, out, err);
}

static void derive(const struct keys *keys, const char *purpose, const char *text,
                   uint8_t out[SHA256_DIGEST_SIZE]) {
    struct hmac_sha256_ctx hmac = keys->hmac;
    hmac_sha256_update(&hmac, strlen(purpose) + 1, (const uint8_t *)purpose);
    hmac_sha256_update(&hmac, strlen(text), (const uint8_t *)text);
    hmac_sha256_digest(&hmac, SHA256_DIGEST_SIZE, out);
}

struct digest keys_sign(const struct keys *keys, const char *purpose, const char *text) {
    uint8_t signature[SHA256_DIGEST_SIZE];
    derive(keys, purpose, text, signature);
    struct digest digest;
    hex_encode(digest.hex, signature, sizeof signature);
    return digest;
}

/* Returns the fingerprint. */
static struct digest set_key(struct keys *keys, const char *secret) {
    hmac_sha256_set_key(&keys->hmac, strlen(secret), (const uint8_t *)secret);
    return keys_sign(keys, "fingerprint", "");
}

bool keys_fingerprint(const char *path, struct digest *out, struct error *err) {
    OWNED(drop_memory) char *secret = NULL;
    if (!read_secret_file(path, &secret, err))
        return false;
    *out = set_key(&(struct keys){0}, secret);
    return true;
}

static bool replace_key(struct store *store, const char *lost, const char *fresh,
                        struct error *err) {
    struct optional_integer ended;
    if (!store_replace_key(store, lost, fresh, &ended, err))
        return false;
    if (!ended.present)
        return fail(err, ERROR_CONFLICT,
                    "Another server runs on this database, and has its key. Copy the file from "
                    "there, or stop every server before you use --lost-key.");
    log_warning("The lost key is replaced, and its secrets are gone. Jobs that could not start "
                "without them, and were ended: %" PRId64 ".",
                ended.value);
    return true;
}

/* --lost-key names the key that it gives up, so that one left in a configuration does no harm. */
static bool claim_database(struct store *store, const char *fingerprint, const char *path,
                           bool is_new, const char *lost, struct error *err) {
    OWNED(drop_memory) char *first = NULL;
    if (!store_claim_installation(store, fingerprint, &first, err))
        return false;
    if (text_equal(first, fingerprint))
        return true;
    if (lost && strlen(lost) >= SHOWN_FINGERPRINT && text_starts_with(first, lost))
        return replace_key(store, first, fingerprint, err);
    return fail(err, ERROR_CONFLICT,
                "This database's secrets are sealed with %s %s%s. Give --secret-key-file a copy of "
                "the file that its first server made. If every copy is lost, start once with "
                "`--lost-key %.*s`: jobs, logs and tokens stay, but stored secrets are gone.",
                is_new ? "a key, and" : "another key than", path, is_new ? " is missing" : "",
                SHOWN_FINGERPRINT, first);
}

bool keys_open(struct store *store, const char *path, const char *lost, struct keys **out,
               struct error *err) {
    OWNED(drop_memory) char *fresh = random_hex(32);
    OWNED(drop_memory) char *secret = NULL;
    if (!secret_file_open(path, fresh, &secret, err))
        return false;
    OWNED(drop_memory) struct keys *keys = xcalloc(1, sizeof *keys);
    struct digest fingerprint = set_key(keys, secret);
    bool is_new = text_equal(secret, fresh);
    if (claim_database(store, fingerprint.hex, path, is_new, lost, err)) {
        *out = TAKE(keys);
        return true;
    }
    /* After any other failure, the database may have taken it. */
    if (is_new && err->kind == ERROR_CONFLICT)
        unlink(path);
    return false;
}

void keys_free(struct keys *keys) {
    free(keys);
}

static void start_cipher(const struct keys *keys, const char *job_id, const uint8_t *nonce,
                         struct chacha_poly1305_ctx *cipher) {
    uint8_t key[SHA256_DIGEST_SIZE];
    derive(keys, "secrets", job_id, key);
    chacha_poly1305_set_key(cipher, key);
    chacha_poly1305_set_nonce(cipher, nonce);
}

/* The nonce, the encrypted JSON, and the tag. */
void keys_seal(const struct keys *keys, const char *job_id, const json_t *secrets,
               struct buffer *out) {
    if (json_object_size(secrets) == 0)
        return;
    uint8_t nonce[NONCE_SIZE], tag[TAG_SIZE];
    random_bytes(nonce, sizeof nonce);
    struct chacha_poly1305_ctx cipher;
    start_cipher(keys, job_id, nonce, &cipher);
    OWNED(drop_memory) char *text = json_to_text(secrets);
    size_t size = strlen(text);
    chacha_poly1305_encrypt(&cipher, size, (uint8_t *)text, (const uint8_t *)text);
    chacha_poly1305_digest(&cipher, sizeof tag, tag);
    buffer_add(out, nonce, sizeof nonce);
    buffer_add(out, text, size);
    buffer_add(out, tag, sizeof tag);
}

bool keys_unseal(const struct keys *keys, const char *job_id, struct bytes bytes, json_t **out,
                 struct error *err) {
    const char *sealed = bytes.data;
    size_t size = bytes.size;
    *out = size == 0 ? json_object() : NULL;
    if (size > NONCE_SIZE + TAG_SIZE) {
        const uint8_t *nonce = (const uint8_t *)sealed;
        size_t text_size = size - NONCE_SIZE - TAG_SIZE;
        OWNED(drop_memory) uint8_t *text = xcalloc(text_size, 1);
        uint8_t tag[TAG_SIZE];
        struct chacha_poly1305_ctx cipher;
        start_cipher(keys, job_id, nonce, &cipher);
        chacha_poly1305_decrypt(&cipher, text_size, text, nonce + NONCE_SIZE);
        chacha_poly1305_digest(&cipher, sizeof tag, tag);
        if (memeql_sec(tag, sealed + size - TAG_SIZE, TAG_SIZE))
            *out = json_loadb((const char *)text, text_size, 0, NULL);
    }
    return *out || fail(err, ERROR_UNPROCESSABLE,
                        "The secrets of job %s were sealed with a key that has been lost; submit "
                        "it again, with its secrets.",
                        job_id);
}
