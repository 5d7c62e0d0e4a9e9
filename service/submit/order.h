/* One request for jobs in hand, and what the database must check as it stores them. */
#pragma once

#include "service/submit/submit.h"

struct order {
    struct service *service;
    const struct submission *submission;
    struct origin origin;
    json_t *guards; /* For submit_jobs() in the database; empty for most. */
};

struct order order_new(struct service *service, const struct caller *caller,
                       const struct submission *submission);
void order_clear(struct order *order);
/* Makes an error of one spec name its place in the batch. Returns false. */
bool order_blame_item(const struct order *order, size_t index, struct error *err);
void order_guard_idempotency(struct order *order);
void order_guard_draft(struct order *order, size_t index, const struct draft *draft);
