#include "store/blob.h"

#include <unistd.h>

bool blob_store(struct store *store, int fd, int64_t *blob, struct error *err) {
    OWNED(drop_rows) struct rows *created = NULL;
    if (!store_query_plain(store, sql_blob_create, &created, err))
        return false;
    int64_t key = rows_integer(created, 0, "key");

    OWNED(drop_memory) char *chunk = xrealloc(NULL, BLOB_CHUNK_SIZE);
    for (int64_t number = 0, offset = 0;; number++) {
        ssize_t size = pread(fd, chunk, BLOB_CHUNK_SIZE, offset);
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

bool blob_read(struct store *store, int64_t blob, int64_t offset, int64_t most, struct buffer *out,
               struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(store, sql_blob_read, &rows, err, INTEGER(blob),
                     INTEGER(offset / BLOB_CHUNK_SIZE)))
        return false;
    size_t size;
    const char *data = rows_bytes(rows, 0, "data", &size);
    int64_t skipped = offset % BLOB_CHUNK_SIZE;
    if (!data || (int64_t)size <= skipped)
        return fail(err, ERROR_NOT_FOUND, "The data expired while it was being read.");
    buffer_add(out, data + skipped, (size_t)min_i64((int64_t)size - skipped, most));
    return true;
}
