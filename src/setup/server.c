/* Talking to a server that may be restarting, or out of reach for a while. */
#include "setup/setup.h"

#include "base/clock.h"
#include "runtime_env/masking.h"

#define FIRST_PAUSE 100
#define LONGEST_PAUSE (3 * SECOND)
#define NOTE_INTERVAL (30 * SECOND)

bool setup_retry(bool (*attempt)(void *context, struct error *err), void *context,
                 struct error *err) {
    int64_t next_note = 0;
    for (int64_t pause = FIRST_PAUSE; !attempt(context, err);
         pause = min_i64(2 * pause, LONGEST_PAUSE)) {
        if (err->kind != ERROR_UNAVAILABLE && err->kind != ERROR_OVER_LIMIT)
            return false;
        if (clock_monotonic() >= next_note) {
            setup_note("Waiting for the server: %s", err->message);
            next_note = clock_monotonic() + NOTE_INTERVAL;
        }
        clock_sleep(pause);
    }
    return true;
}

struct lock_exchange {
    struct client *client;
    json_t *body, *reply;
};

static bool exchange_lock(void *context, struct error *err) {
    struct lock_exchange *exchange = context;
    return client_call(exchange->client, "POST", "/worker/lock", exchange->body, &exchange->reply,
                       err);
}

bool setup_agree_on_lock(void *setup, const char *key, const json_t *proposal, json_t **lock,
                         struct error *err) {
    OWNED(drop_json) json_t *body = json_pack("{s:s,s:O?}", "key", key, "lock", proposal);
    struct lock_exchange exchange = {((struct setup *)setup)->client, body, NULL};
    if (!setup_retry(exchange_lock, &exchange, err))
        return fail_prefix(err, "Cannot agree on the environment's lock: ");
    json_t *agreed = json_object_get(exchange.reply, "lock");
    *lock = json_is_object(agreed) ? json_incref(agreed) : NULL;
    json_decref(exchange.reply);
    return true;
}
