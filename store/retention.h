/* Removing what has expired, a small batch at a time. */
#pragma once

#include "store/store.h"

/* A duration of 0 is for ever. *more is whether there was anything to remove. */
bool store_forget(struct store *store, int64_t keep_jobs, int64_t lock_ttl, int64_t warn_after,
                  bool *more, struct error *err);
bool store_vacuum(struct store *store, struct error *err);
/* The bytes of all packages, logs and outputs. */
bool store_storage_used(struct store *store, int64_t *out, struct error *err);
