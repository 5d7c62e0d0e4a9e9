/* The part of digest.h that needs no nettle, so that small programs need not link it. */
#include "base/digest.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>

void hex_encode(char *out, const void *data, size_t size) {
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = data;
    for (size_t i = 0; i < size; i++) {
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 15];
    }
    *out = '\0';
}

void random_bytes(void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = getrandom((char *)out + done, size - done, 0);
        if (got < 0 && errno != EINTR) {
            perror("jobsubmit: the system gives no random numbers");
            abort(); /* Tokens are made of these bytes, so there is no safe fallback. */
        }
        done += max_i64(got, 0);
    }
}

char *random_hex(size_t bytes) {
    OWNED(drop_memory) uint8_t *raw = xcalloc(bytes, 1);
    random_bytes(raw, bytes);
    char *text = xcalloc(2 * bytes + 1, 1);
    hex_encode(text, raw, bytes);
    return text;
}
