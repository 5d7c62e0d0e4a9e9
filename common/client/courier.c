#include "client/courier.h"

#include <curl/curl.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "client/destination.h"

/* A reply is read only so that its connection can be used again. */
#define MAX_REPLY (64 * KIB)

struct trip {
    CURL *easy;
    struct curl_slist *headers;
    void *tag;
    bool any_address, turned_back;
    int64_t received;
    LIST_ENTRY(trip) all;
};

struct courier {
    CURLM *multi;
    courier_report *report;
    void *context;
    atomic_bool woken;
    LIST_HEAD(, trip) trips;
};

struct courier *courier_new(courier_report *report, void *context) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct courier *courier = xcalloc(1, sizeof *courier);
    *courier = (struct courier){curl_multi_init(), report, context, .woken = false};
    if (!courier->multi)
        abort();
    return courier;
}

/* The judgement is made here, on the very address to be dialled: a name may resolve differently
 * from one moment to the next. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)purpose;
    struct trip *trip = context;
    if (trip->any_address || address_is_public(&to->addr))
        return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    trip->turned_back = true;
    return CURL_SOCKET_BAD;
}

static size_t discard(char *data, size_t one, size_t count, void *context) {
    (void)data;
    struct trip *trip = context;
    trip->received += (int64_t)(one * count);
    return trip->received > MAX_REPLY ? 0 : one * count;
}

void courier_post(struct courier *courier, const struct parcel *parcel) {
    struct trip *trip = xcalloc(1, sizeof *trip);
    *trip = (struct trip){curl_easy_init(), curl_slist_append(NULL, "Expect:"), parcel->tag,
                          .any_address = parcel->any_address};
    CURL *easy = trip->easy;
    if (!easy)
        abort();
    for (size_t i = 0; i < parcel->headers->count; i++)
        trip->headers = curl_slist_append(trip->headers, parcel->headers->items[i]);
    curl_easy_setopt(easy, CURLOPT_URL, parcel->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, trip);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, trip->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "jobsubmit/" JOBSUBMIT_VERSION);
    curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, parcel->body);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, trip);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)COURIER_TIMEOUT);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Or giving up on a name that does not resolve would wait for the resolver's thread. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, trip);
    LIST_INSERT_HEAD(&courier->trips, trip, all);
    curl_multi_add_handle(courier->multi, easy);
}

static void end_trip(struct courier *courier, struct trip *trip, CURLcode code) {
    long status = 0;
    curl_easy_getinfo(trip->easy, CURLINFO_RESPONSE_CODE, &status);
    OWNED(drop_memory) char *problem = NULL;
    if (status == 0)
        problem = xstrdup(trip->turned_back ? "its address is not public, and --webhook-allow does "
                                              "not name its host"
                                            : curl_easy_strerror(code));
    else if (status / 100 != 2)
        problem = xasprintf("it answered %ld", status);
    courier->report(courier->context, trip->tag, problem);

    LIST_REMOVE(trip, all);
    curl_multi_remove_handle(courier->multi, trip->easy);
    curl_easy_cleanup(trip->easy);
    curl_slist_free_all(trip->headers);
    free(trip);
}

static bool end_finished_trips(struct courier *courier) {
    bool any = false;
    int count;
    curl_multi_perform(courier->multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(courier->multi, &count)); any = true) {
        char *trip;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &trip);
        end_trip(courier, (struct trip *)trip, message->data.result);
    }
    return any;
}

void courier_work(struct courier *courier, int64_t milliseconds) {
    int64_t deadline = clock_monotonic() + milliseconds;
    while (!end_finished_trips(courier) && !atomic_exchange(&courier->woken, false) &&
           (milliseconds = deadline - clock_monotonic()) > 0)
        curl_multi_poll(courier->multi, NULL, 0, (int)milliseconds, NULL);
}

void courier_wake(struct courier *courier) {
    courier->woken = true;
    curl_multi_wakeup(courier->multi);
}

void courier_free(struct courier *courier) {
    for (struct trip *trip = LIST_FIRST(&courier->trips), *next; trip; trip = next) {
        next = LIST_NEXT(trip, all);
        end_trip(courier, trip, CURLE_ABORTED_BY_CALLBACK);
    }
    curl_multi_cleanup(courier->multi);
    free(courier);
}
