/* Large bytes, written and read in chunks that are each a transaction of their own, so that
 * neither memory nor a snapshot lasts as long as a transfer. */
#pragma once

#include "base/buffer.h"
#include "store/store.h"

/* Stores the whole file. Retention removes the blob unless something comes to refer to it. */
bool blob_store(struct store *store, int fd, int64_t *blob, struct error *err);
/* Adds the chunk of that number, from 0, to `out`. */
bool blob_read_chunk(struct store *store, int64_t blob, int64_t number, struct buffer *out,
                     struct error *err);
