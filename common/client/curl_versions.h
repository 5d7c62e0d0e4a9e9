/* What libcurl spells differently, or lacks, in the older versions that we build with. */
#pragma once

#include <curl/curl.h>

/* Refuses every other protocol, also after a redirect. */
void easy_allow_https(CURL *easy);
void easy_allow_http_and_https(CURL *easy);
/* Giving up on a name that does not resolve then does not wait for the resolver's thread. Before
 * 7.87 it does. */
void easy_never_wait_for_resolver(CURL *easy);
CURLUcode url_parse(CURLU *url, const char *text);
const char *url_error_text(CURLUcode code);
