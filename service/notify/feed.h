/* All jobs' events in one sequence, which a reader can resume with none missed.
 *
 * Ids are not committed in their order, so a reader may be given only those up to a watermark,
 * below which no transaction can still commit one. See next_event_id() in the schema. */
#pragma once

#include "service/auth/auth.h"

struct feed *feed_new(void);
void feed_free(struct feed *feed);

/* The watermark: past all that was committed before the call, unless a writer is stuck. */
bool feed_settled(struct service *service, int64_t *out, struct error *err);
/* ERROR_GONE if retention has removed events that follow the cursor, a restore has lost its event,
 * or it was never given. */
bool feed_check_cursor(struct service *service, const struct caller *caller, int64_t cursor,
                       struct error *err);
