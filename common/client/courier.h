/* Posts many webhooks at once from one thread, so that none waits for another's receiver. */
#pragma once

#include "base/string_list.h"
#include "base/units.h"

#define COURIER_TIMEOUT (10 * SECOND)

struct parcel {
    const char *url, *body;
    const struct strings *headers;
    bool any_address; /* Otherwise only a public one is dialled. */
    void *tag;
};

/* `problem` is NULL if the receiver answered 2xx. */
typedef void courier_report(void *context, void *tag, const char *problem);

struct courier *courier_new(courier_report *report, void *context);
/* Reports what is under way as failed. */
void courier_free(struct courier *courier);
/* Copies the parcel. Redirects are not followed, and no proxy is used. */
void courier_post(struct courier *courier, const struct parcel *parcel);
/* Works until something has been reported, it is woken, or `milliseconds` have passed. */
void courier_work(struct courier *courier, int64_t milliseconds);
/* From any thread. */
void courier_wake(struct courier *courier);
