/* Large bytes, written and read in chunks that are each a transaction of their own, so that
 * neither memory nor a snapshot lasts as long as a transfer. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "store/store.h"

#define BLOB_CHUNK_SIZE MIB

/* Stores the whole file. Retention removes the blob unless something comes to refer to it. */
bool blob_store(struct store *store, int fd, int64_t *blob, struct error *err);
/* Adds the bytes from `offset` to the end of their chunk, or `most` of them. */
bool blob_read(struct store *store, int64_t blob, int64_t offset, int64_t most, struct buffer *out,
               struct error *err);
