/* The loop that forgets expired jobs and whatever only they needed, in small batches. */
#pragma once

#include "server/scheduler.h"

struct retention *retention_start(struct service *service, const struct scheduler *scheduler);
void retention_stop(struct retention *retention);
