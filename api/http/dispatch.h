/* An exchange away from the event thread: on a pool's thread, or parked. */
#pragma once

#include "api/http/exchange.h"

bool dispatch_fail_stopping(struct error *err);
bool dispatch_fail_busy(const char *what, struct error *err);

/* False once the listener is stopping. */
bool dispatch_count_suspension(struct listener *listener);
/* On the event thread: suspends the connection, and has the exchange's pool call `run`. */
bool dispatch_take(struct exchange *exchange, void (*run)(struct task *), struct error *err);
/* The exchange may be gone as soon as its connection is resumed. */
void dispatch_hand_back(struct exchange *exchange);
/* Runs the exchange's task again later; at once if it was not yet watching, and so may have missed
 * a change since it looked. */
void dispatch_park(struct exchange *exchange, struct topic topic, int64_t until);
void dispatch_wake(struct waiter *waiter);
/* Whenever work goes on: the client may have left, and its token may have been revoked. */
bool dispatch_still_wanted(struct exchange *exchange, struct error *err);

/* On the caller's own thread. */
void dispatch_call_handler(struct exchange *exchange);
/* Tasks: the handler; the check of a token before a large body; and a batch_handler. */
void dispatch_run_handler(struct task *task);
void dispatch_run_admission(struct task *task);
void dispatch_run_batch(struct task *first);
