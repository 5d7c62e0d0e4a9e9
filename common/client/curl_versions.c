#include "client/curl_versions.h"

#include <string.h>

#if CURL_AT_LEAST_VERSION(7, 85, 0)
void easy_allow_https(CURL *easy) {
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "https");
}

void easy_allow_http_and_https(CURL *easy) {
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
}
#else
void easy_allow_https(CURL *easy) {
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)CURLPROTO_HTTPS);
}

void easy_allow_http_and_https(CURL *easy) {
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
}
#endif

void easy_never_wait_for_resolver(CURL *easy) {
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#else
    (void)easy;
#endif
}

CURLUcode url_parse(CURLU *url, const char *text) {
    /* Older versions let a space through, into the request's first line. */
    return strchr(text, ' ') ? CURLUE_MALFORMED_INPUT : curl_url_set(url, CURLUPART_URL, text, 0);
}

const char *url_error_text(CURLUcode code) {
#if CURL_AT_LEAST_VERSION(7, 80, 0)
    return curl_url_strerror(code);
#else
    return code == CURLUE_BAD_PORT_NUMBER ? "Its port is not a number from 1 to 65535"
                                          : "It is not of the form https://HOST[:PORT]/PATH";
#endif
}
