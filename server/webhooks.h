/* The loop that empties the outbox. Every server runs one; a claim keeps the others away. */
#pragma once

#include "service/service.h"

struct webhooks *webhooks_start(struct service *service);
/* What is under way goes back into the outbox. */
void webhooks_stop(struct webhooks *webhooks);
