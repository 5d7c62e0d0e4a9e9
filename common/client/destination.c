#include "client/destination.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>

#include "client/curl_versions.h"

struct block {
    uint8_t prefix[16];
    int bits;
};

static bool is_within(const uint8_t *address, const struct block *blocks, size_t count) {
    for (const struct block *block = blocks; block < blocks + count; block++) {
        int whole = block->bits / 8, rest = block->bits % 8;
        if (memcmp(address, block->prefix, (size_t)whole) == 0 &&
            (rest == 0 || (address[whole] ^ block->prefix[whole]) >> (8 - rest) == 0))
            return true;
    }
    return false;
}

/* IANA's special-purpose blocks, multicast and beyond, and the address of Azure's host services. */
static bool v4_is_public(const uint8_t *address) {
    static const struct block special[] = {
        {{0}, 8},
        {{10}, 8},
        {{100, 64}, 10},
        {{127}, 8},
        {{169, 254}, 16},
        {{172, 16}, 12},
        {{192, 0, 0}, 24},
        {{192, 0, 2}, 24},
        {{192, 168}, 16},
        {{192, 88, 99}, 24},
        {{198, 18}, 15},
        {{198, 51, 100}, 24},
        {{203, 0, 113}, 24},
        {{224}, 3},
        {{168, 63, 129, 16}, 32},
    };
    return !is_within(address, special, COUNT_OF(special));
}

static bool v6_is_public(const uint8_t *address) {
    /* IPv4-mapped and NAT64 addresses lead where their last four bytes do. */
    static const struct block wrapping[] = {{{[10] = 0xff, 0xff}, 96}, {{0, 0x64, 0xff, 0x9b}, 96}};
    static const struct block global[] = {{{0x20}, 3}};
    /* Protocol assignments with Teredo, documentation, and 6to4. */
    static const struct block special[] = {
        {{0x20, 0x01}, 23}, {{0x20, 0x01, 0x0d, 0xb8}, 32}, {{0x3f, 0xff}, 20}, {{0x20, 0x02}, 16}};
    if (is_within(address, wrapping, COUNT_OF(wrapping)))
        return v4_is_public(address + 12);
    return is_within(address, global, COUNT_OF(global)) &&
           !is_within(address, special, COUNT_OF(special));
}

bool address_is_public(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return v4_is_public((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr);
    return address->sa_family == AF_INET6 &&
           v6_is_public(((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr);
}

static bool is_plainly_private(const char *host) {
    uint8_t address[16];
    if (inet_pton(AF_INET, host, address) == 1)
        return !v4_is_public(address);
    if (inet_pton(AF_INET6, host, address) == 1)
        return !v6_is_public(address);
    return strcasecmp(host, "localhost") == 0;
}

static void drop_url(CURLU **url) {
    curl_url_cleanup(*url);
}

static void drop_part(char **part) {
    curl_free(*part);
}

static char *without_brackets(const char *host) {
    return *host == '[' ? xstrndup(host + 1, strcspn(host + 1, "]")) : xstrdup(host);
}

bool destination_check_allowed(const struct strings *allowed_hosts, struct error *err) {
    for (size_t i = 0; i < allowed_hosts->count; i++) {
        const char *given = allowed_hosts->items[i];
        OWNED(drop_memory) char *host = without_brackets(given);
        uint8_t address[16];
        bool is_v6 = inet_pton(AF_INET6, host, address) == 1 && !strstr(given, "]:");
        if (!is_v6 && (!*host || strpbrk(given, ":/*, ")))
            return fail(err, ERROR_INVALID,
                        "--webhook-allow takes one host's name or address, such as app.internal, "
                        "not \"%.100s\"; repeat it for more.",
                        given);
    }
    return true;
}

bool destination_parse(const char *text, const struct strings *allowed_hosts,
                       struct destination *out, struct error *err) {
    OWNED(drop_url) CURLU *url = curl_url();
    OWNED(drop_part) char *written = NULL, *port = NULL, *user = NULL;
    CURLUcode code;
    if ((code = url_parse(url, text)) || (code = curl_url_get(url, CURLUPART_HOST, &written, 0)) ||
        (code = curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT)))
        return fail(err, ERROR_INVALID, "The URL is malformed: %s.", url_error_text(code));
    if (curl_url_get(url, CURLUPART_USER, &user, 0) == CURLUE_OK)
        return fail(err, ERROR_INVALID,
                    "The URL has a login, which replies would show; use webhook.secret instead.");

    OWNED(drop_memory) char *host = without_brackets(written);
    bool allowed = false;
    for (size_t i = 0; i < allowed_hosts->count; i++) {
        OWNED(drop_memory) char *named = without_brackets(allowed_hosts->items[i]);
        allowed |= strcasecmp(named, host) == 0;
    }
    if (!allowed && is_plainly_private(host))
        return fail(err, ERROR_INVALID,
                    "Webhooks go only to public addresses, unless the server is started with "
                    "--webhook-allow %.100s.",
                    host);
    *out = (struct destination){xasprintf("%s:%s", written, port), allowed};
    return true;
}

void destination_clear(struct destination *destination) {
    free(TAKE(destination->origin));
}
