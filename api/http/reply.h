/* Sending an exchange's response: a body, a stream or a WebSocket. */
#pragma once

#include "api/http/exchange.h"

/* On the event thread. */
enum MHD_Result reply_send(struct exchange *exchange);
