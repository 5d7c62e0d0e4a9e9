/* Lets calls written for Nettle 3 compile with Nettle 4, whose functions that finish a digest take
 * no size, and always write all of it. */
#pragma once

#include <nettle/version.h>

#if NETTLE_VERSION_MAJOR >= 4
#include <nettle/chacha-poly1305.h>
#include <nettle/hmac.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

#define WHOLE_DIGEST(name, whole, context, size, out)                                              \
    do {                                                                                           \
        _Static_assert((size) == (whole), "Nettle 4 cannot cut a digest short");                   \
        nettle_##name##_digest(context, out);                                                      \
    } while (0)

#undef chacha_poly1305_digest
#undef hmac_sha256_digest
#undef sha1_digest
#undef sha256_digest
#define chacha_poly1305_digest(...)                                                                \
    WHOLE_DIGEST(chacha_poly1305, CHACHA_POLY1305_DIGEST_SIZE, __VA_ARGS__)
#define hmac_sha256_digest(...) WHOLE_DIGEST(hmac_sha256, SHA256_DIGEST_SIZE, __VA_ARGS__)
#define sha1_digest(...) WHOLE_DIGEST(sha1, SHA1_DIGEST_SIZE, __VA_ARGS__)
#define sha256_digest(...) WHOLE_DIGEST(sha256, SHA256_DIGEST_SIZE, __VA_ARGS__)
#endif
