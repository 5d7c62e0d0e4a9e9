/* Signing a webhook, as the Standard Webhooks specification has it. */
#pragma once

#include "base/memory.h"

#define MAX_WEBHOOK_KEY 128

/* Base64, after an optional "whsec_". */
bool webhook_secret_is_valid(const char *secret);
/* The value of the webhook-signature header, for a valid secret. `time` is in seconds. */
char *webhook_signature(const char *secret, const char *id, int64_t time, const char *body);
