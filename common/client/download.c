#include "client/download.h"

#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "client/curl_versions.h"

enum { CONNECT_SECONDS = 20, SILENT_SECONDS = 60, MAX_REDIRECTS = 10 };

struct sink {
    int fd, write_errno;
    int64_t room;
};

static size_t on_bytes(char *data, size_t one, size_t count, void *context) {
    struct sink *sink = context;
    sink->room -= (int64_t)(one * count);
    if (sink->room >= 0 && !write_all(sink->fd, data, one * count))
        sink->write_errno = errno;
    return sink->room < 0 || sink->write_errno ? 0 : one * count;
}

static void drop_easy(CURL **easy) {
    curl_easy_cleanup(*easy);
}

static void configure(CURL *easy, const struct download *download) {
    curl_easy_setopt(easy, CURLOPT_URL, download->url);
    easy_allow_https(easy);
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "jobsubmit/" JOBSUBMIT_VERSION);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    if (download->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, download->ca_file);
}

static bool may_pass(CURLcode code, long status) {
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return status >= 500 || status == 429;
    return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
           code == CURLE_OPERATION_TIMEDOUT || code == CURLE_PARTIAL_FILE ||
           code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING;
}

bool client_download(const struct download *download, int fd, struct error *err) {
    if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        return fail_errno(err, "Cannot write it");
    OWNED(drop_easy) CURL *easy = curl_easy_init();
    if (!easy)
        abort();
    struct sink sink = {.fd = fd, .room = download->limit};
    char reason[CURL_ERROR_SIZE] = "";
    configure(easy, download);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &sink);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, reason);
    CURLcode code = curl_easy_perform(easy);
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, NULL);
    if (sink.room < 0)
        return fail(err, ERROR_TOO_LARGE, "It is larger than the limit of %s.",
                    format_size(download->limit).text);
    errno = sink.write_errno;
    if (errno)
        return fail_errno(err, "Cannot write it");
    return code == CURLE_OK || fail(err, may_pass(code, status) ? ERROR_UNAVAILABLE : ERROR_INVALID,
                                    "%s.", *reason ? reason : curl_easy_strerror(code));
}
