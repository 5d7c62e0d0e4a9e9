/* Posts many webhooks at once from one thread, so that none waits for another's receiver. */
#pragma once

#include "base/string_list.h"
#include "base/units.h"

#define WEBHOOK_TIMEOUT (10 * SECOND)

struct webhook_request {
    const char *url, *body;
    const struct strings *headers;
    bool any_address; /* Otherwise only a public one is dialled. */
    void *tag;
};

/* `problem` is NULL if the receiver answered 2xx. */
typedef void webhook_callback(void *context, void *tag, const char *problem);

struct webhook_sender *webhook_sender_new(webhook_callback *report, void *context);
/* Reports what is under way as failed. */
void webhook_sender_free(struct webhook_sender *sender);
/* Copies the request. Redirects are not followed, and no proxy is used. */
void webhook_sender_post(struct webhook_sender *sender, const struct webhook_request *request);
/* Drives the transfers until one has ended, it is woken, or `milliseconds` have passed. */
void webhook_sender_poll(struct webhook_sender *sender, int64_t milliseconds);
/* From any thread. */
void webhook_sender_wake(struct webhook_sender *sender);
