#include "service/files/outputs.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "store/blob.h"

#define MAX_PATH_SIZE 1024
#define MAX_OUTPUT_COUNT 100000

/* Clients make files of these paths, so none may lead out of the folder that they download to. */
static bool is_plain_path(const char *path) {
    for (const char *part = path;; part++) {
        size_t size = strcspn(part, "/");
        if (size <= 2 && strspn(part, ".") >= size)
            return false;
        part += size;
        if (!*part)
            return part - path <= MAX_PATH_SIZE;
    }
}

struct new_output {
    int64_t run;
    const char *path;
    const struct upload *upload;
};

/* With neither a blob nor content, it only checks that there is room. */
static bool add_output(struct service *service, struct new_output output, int64_t blob,
                       const char *content, struct error *err) {
    const struct upload *upload = output.upload;
    return store_query(service->transfers, sql_add_output, NULL, err, INTEGER(output.run),
                       TEXT(output.path), INTEGER(upload->size), TEXT(upload->digest.hex),
                       KEY_OR_NULL(blob), BYTES(content, upload->size),
                       INTEGER(service->options.max_outputs), INTEGER(MAX_OUTPUT_COUNT));
}

static bool add_small(struct service *service, struct new_output output, struct error *err) {
    size_t size = (size_t)output.upload->size;
    OWNED(drop_memory) char *content = xcalloc(size + 1, 1);
    if (size > 0 && pread(output.upload->fd, content, size, 0) != (ssize_t)size)
        return fail_errno(err, "Cannot read the upload back");
    return add_output(service, output, 0, content, err);
}

static bool add_large(struct service *service, struct new_output output, struct error *err) {
    int64_t blob;
    return add_output(service, output, 0, NULL, err) &&
           blob_store(service->transfers, output.upload->fd, &blob, err) &&
           add_output(service, output, blob, NULL, err);
}

bool outputs_store(struct service *service, const struct caller *caller, const char *path,
                   const struct upload *upload, struct error *err) {
    if (!is_plain_path(path))
        return fail_field(err, "path",
                          "An output's path is relative, has at most %d bytes, and no empty, "
                          "\".\" or \"..\" part.",
                          MAX_PATH_SIZE);
    struct new_output output = {caller->run, path, upload};
    if (!service_check_storage(service, upload->size, err) ||
        !(upload->size <= BLOB_CHUNK_SIZE ? add_small : add_large)(service, output, err))
        return false;
    service->storage_used += upload->size;
    return true;
}

bool outputs_find(struct service *service, const struct job_record *job, int64_t attempt,
                  const char *path, struct output *out, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_find_output, &rows, err, INTEGER(job->key),
                     BOOLEAN(job_is_sweep(job)), KEY_OR_NULL(attempt), TEXT(path)))
        return false;
    if (rows_count(rows) == 0) {
        error_set(err, ERROR_NOT_FOUND, "This job has no output %.200s; %s.", path,
                  job_state_is_final(job->state) ? "its /outputs lists what it has"
                                                 : "outputs come when an attempt ends");
        err->code = "output_not_found";
        return false;
    }
    out->blob = rows_integer(rows, 0, "blob");
    out->size = rows_integer(rows, 0, "size");
    text_copy(out->digest.hex, sizeof out->digest.hex, rows_text(rows, 0, "sha256"));
    return true;
}

bool outputs_list(struct service *service, const struct job_record *job, int64_t attempt,
                  const char *last, int64_t limit, struct rows **out, struct error *err) {
    return store_query(service->requests, sql_list_outputs, out, err, INTEGER(job->key),
                       BOOLEAN(job_is_sweep(job)), KEY_OR_NULL(attempt), TEXT(last),
                       INTEGER(limit));
}
