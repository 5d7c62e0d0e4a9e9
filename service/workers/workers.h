/* The server's side of docs/worker-protocol.md, but for reports. */
#pragma once

#include "base/digest.h"
#include "base/json.h"
#include "service/auth/auth.h"

/* Who sent a worker's message. */
struct sender {
    int64_t node;
    struct digest session; /* Of its identity and boot id. */
};

bool sender_parse(const json_t *message, struct sender *out, struct error *err);

bool workers_join(struct service *service, const json_t *message, json_t **reply,
                  struct error *err);
/* `fresh` is false when a parked poll looks again. *news is whether the reply says anything. */
bool workers_poll(struct service *service, const json_t *message, bool fresh, struct buffer *reply,
                  bool *news, struct error *err);
bool workers_leave(struct service *service, const json_t *message, struct error *err);
bool workers_unused_checkpoints(struct service *service, const json_t *message, json_t **reply,
                                struct error *err);
/* For a job's token. */
bool workers_agree_on_lock(struct service *service, const struct caller *caller,
                           const json_t *message, struct buffer *reply, struct error *err);
/* The reply to a poll that has nothing in it. */
void workers_write_no_orders(const struct service *service, struct buffer *reply);
