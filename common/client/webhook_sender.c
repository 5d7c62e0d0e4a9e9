#include "client/webhook_sender.h"

#include <curl/curl.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "client/curl_versions.h"
#include "client/destination.h"

/* A reply is read only so that its connection can be used again. */
#define MAX_REPLY (64 * KIB)

struct transfer {
    CURL *easy;
    struct curl_slist *headers;
    void *tag;
    bool any_address, address_refused;
    int64_t received;
    LIST_ENTRY(transfer) all;
};

struct webhook_sender {
    CURLM *multi;
    webhook_callback *report;
    void *context;
    atomic_bool woken;
    LIST_HEAD(, transfer) transfers;
};

struct webhook_sender *webhook_sender_new(webhook_callback *report, void *context) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct webhook_sender *sender = xcalloc(1, sizeof *sender);
    *sender = (struct webhook_sender){curl_multi_init(), report, context, .woken = false};
    if (!sender->multi)
        abort();
    return sender;
}

/* Check the very address to be dialled, against DNS rebinding. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)purpose;
    struct transfer *transfer = context;
    if (transfer->any_address || address_is_public(&to->addr))
        return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    transfer->address_refused = true;
    return CURL_SOCKET_BAD;
}

static size_t discard(char *data, size_t one, size_t count, void *context) {
    (void)data;
    struct transfer *transfer = context;
    transfer->received += (int64_t)(one * count);
    return transfer->received > MAX_REPLY ? 0 : one * count;
}

void webhook_sender_post(struct webhook_sender *sender, const struct webhook_request *request) {
    struct transfer *transfer = xcalloc(1, sizeof *transfer);
    *transfer = (struct transfer){curl_easy_init(), curl_slist_append(NULL, "Expect:"),
                                  request->tag, .any_address = request->any_address};
    CURL *easy = transfer->easy;
    if (!easy)
        abort();
    for (size_t i = 0; i < request->headers->count; i++)
        transfer->headers = curl_slist_append(transfer->headers, request->headers->items[i]);
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    easy_allow_http_and_https(easy);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "jobsubmit/" JOBSUBMIT_VERSION);
    curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)WEBHOOK_TIMEOUT);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    easy_never_wait_for_resolver(easy);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    LIST_INSERT_HEAD(&sender->transfers, transfer, all);
    curl_multi_add_handle(sender->multi, easy);
}

static void end_transfer(struct webhook_sender *sender, struct transfer *transfer, CURLcode code) {
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    OWNED(drop_memory) char *problem = NULL;
    if (status == 0)
        problem = xstrdup(transfer->address_refused
                              ? "its address is not public, and --webhook-allow does "
                                "not name its host"
                              : curl_easy_strerror(code));
    else if (status / 100 != 2)
        problem = xasprintf("it answered %ld", status);
    sender->report(sender->context, transfer->tag, problem);

    LIST_REMOVE(transfer, all);
    curl_multi_remove_handle(sender->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    free(transfer);
}

static bool end_finished_transfers(struct webhook_sender *sender) {
    bool any = false;
    int count;
    curl_multi_perform(sender->multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(sender->multi, &count)); any = true) {
        char *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        end_transfer(sender, (struct transfer *)transfer, message->data.result);
    }
    return any;
}

void webhook_sender_poll(struct webhook_sender *sender, int64_t milliseconds) {
    int64_t deadline = clock_monotonic() + milliseconds;
    while (!end_finished_transfers(sender) && !atomic_exchange(&sender->woken, false) &&
           (milliseconds = deadline - clock_monotonic()) > 0)
        curl_multi_poll(sender->multi, NULL, 0, (int)milliseconds, NULL);
}

void webhook_sender_wake(struct webhook_sender *sender) {
    sender->woken = true;
    curl_multi_wakeup(sender->multi);
}

void webhook_sender_free(struct webhook_sender *sender) {
    for (struct transfer *transfer = LIST_FIRST(&sender->transfers), *next; transfer;
         transfer = next) {
        next = LIST_NEXT(transfer, all);
        end_transfer(sender, transfer, CURLE_ABORTED_BY_CALLBACK);
    }
    curl_multi_cleanup(sender->multi);
    free(sender);
}
