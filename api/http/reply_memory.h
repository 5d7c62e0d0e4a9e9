/* Bounds the memory of replies that wait for their clients to read them. */
#pragma once

#include "api/http/exchange.h"

/* How much a stream may add now: less and less as unread pieces pile up. */
int64_t reply_piece_size(const struct listener *listener);
/* Counts the piece that the exchange's stream holds from now on, in place of its last one. */
void reply_count_piece(struct exchange *exchange, size_t size);
/* Counts a handler's response. False if it is large, and too much is unread already. */
bool reply_count_response(struct exchange *exchange);
void reply_forget_memory(struct exchange *exchange);
