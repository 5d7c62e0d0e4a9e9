#include "store/blob.h"

#include <unistd.h>

#include "base/units.h"

#define CHUNK_SIZE MIB

bool blob_store(struct store *store, int fd, int64_t *blob, struct error *err) {
    OWNED(drop_rows) struct rows *created = NULL;
    if (!store_query_plain(store, sql_blob_create, &created, err))
        return false;
    int64_t key = rows_integer(created, 0, "key");

    OWNED(drop_memory) char *chunk = xrealloc(NULL, CHUNK_SIZE);
    for (int64_t number = 0, offset = 0;; number++) {
        ssize_t size = pread(fd, chunk, CHUNK_SIZE, offset);
        if (size < 0)
            return fail_errno(err, "Cannot read the upload back");
        if (size == 0)
            break;
        if (!store_query(store, sql_blob_write, NULL, err, INTEGER(key), INTEGER(number),
                         BYTES(chunk, size)))
            return false;
        offset += size;
    }
    *blob = key;
    return true;
}

bool blob_read_chunk(struct store *store, int64_t blob, int64_t number, struct buffer *out,
                     struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(store, sql_blob_read, &rows, err, INTEGER(blob), INTEGER(number)))
        return false;
    size_t size;
    const char *data = rows_bytes(rows, 0, "data", &size);
    if (!data)
        return fail(err, ERROR_NOT_FOUND, "The data expired while it was being read.");
    buffer_add(out, data, size);
    return true;
}
