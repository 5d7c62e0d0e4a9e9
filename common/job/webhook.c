#include "job/webhook.h"

#include <inttypes.h>
#include <nettle/base64.h>
#include <nettle/hmac.h>
#include <string.h>

#include "base/nettle_versions.h"
#include "base/text.h"

#define SECRET_PREFIX "whsec_"
#define MAX_ENCODED BASE64_ENCODE_RAW_LENGTH(MAX_WEBHOOK_KEY)
/* What is left over from a length that no encoding has, and that a receiver's library refuses. */
#define LONE_CHARACTER_BITS 6

struct key {
    uint8_t bytes[BASE64_DECODE_LENGTH(MAX_ENCODED)];
    size_t size; /* 0 if the secret is not valid. */
};

static struct key decode_secret(const char *secret) {
    /* Nettle 4 reads the size as the room that it may fill. */
    struct key key = {.size = sizeof key.bytes};
    secret += text_starts_with(secret, SECRET_PREFIX) ? strlen(SECRET_PREFIX) : 0;
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    /* Padding may be left out, as the specification's own libraries allow. */
    if (strlen(secret) > MAX_ENCODED ||
        !base64_decode_update(&decoder, &key.size, key.bytes, strlen(secret), secret) ||
        decoder.bits == LONE_CHARACTER_BITS)
        key.size = 0;
    return key;
}

bool webhook_secret_is_valid(const char *secret) {
    return secret && decode_secret(secret).size > 0;
}

char *webhook_signature(const char *secret, const char *id, int64_t time, const char *body) {
    struct key key = decode_secret(secret);
    OWNED(drop_memory) char *content = xasprintf("%s.%" PRId64 ".%s", id, time, body);
    struct hmac_sha256_ctx hmac;
    uint8_t digest[SHA256_DIGEST_SIZE];
    hmac_sha256_set_key(&hmac, key.size, key.bytes);
    hmac_sha256_update(&hmac, strlen(content), (const uint8_t *)content);
    hmac_sha256_digest(&hmac, sizeof digest, digest);
    char encoded[BASE64_ENCODE_RAW_LENGTH(SHA256_DIGEST_SIZE) + 1] = "";
    base64_encode_raw(encoded, sizeof digest, digest);
    return xasprintf("v1,%s", encoded);
}
