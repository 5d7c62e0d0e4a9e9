/* Writing a list as tar under zstd. The GNU format keeps names as bytes in any locale. Owners,
 * dates and all modes but the execute bit are fixed, so that only content decides the digest. */
#include "package/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "package/libarchive.h"

/* 2000-01-01. Zip, and so a wheel built from the files, cannot hold a date before 1980. */
#define FIXED_TIME 946684800

struct writer {
    struct archive *archive;
    struct archive_entry *header;
    int root, fd, write_errno;
    struct sha256_ctx hash;
    void (*progress)(void *context, int64_t done);
    void *context;
    int64_t done, written, limit;
};

static void writer_clear(struct writer *writer) {
    libarchive.write_free(writer->archive);
    libarchive.entry_free(writer->header);
    drop_fd(&writer->root);
}

/* A failure is only noted, because libarchive leaks when closing fails. */
static la_ssize_t write_out(struct archive *archive, void *context, const void *data, size_t size) {
    (void)archive;
    struct writer *writer = context;
    sha256_update(&writer->hash, size, data);
    writer->written += (int64_t)size;
    if (!writer->write_errno && !write_all(writer->fd, data, size))
        writer->write_errno = errno;
    return (la_ssize_t)size;
}

static bool check(const struct writer *writer, bool ok, struct error *err) {
    if (writer->limit && writer->written > writer->limit)
        return fail(err, ERROR_TOO_LARGE, "The package is larger than its limit.");
    errno = writer->write_errno;
    if (errno)
        return fail_errno(err, "Cannot write the package");
    const char *reason = ok ? NULL : libarchive.error_string(writer->archive);
    return ok || fail(err, ERROR_INTERNAL, "Cannot write the package: %s.",
                      reason ? reason : "libarchive gave no reason");
}

static bool write_header(struct writer *writer, const struct pack_entry *entry, int64_t size,
                         struct error *err) {
    static const mode_t modes[] = {[PACK_FILE] = AE_IFREG | 0644,
                                   [PACK_FOLDER] = AE_IFDIR | 0755,
                                   [PACK_LINK] = AE_IFLNK | 0777};
    struct archive_entry *header = writer->header;
    libarchive.entry_copy_pathname(header, entry->path);
    libarchive.entry_copy_symlink(header, entry->target);
    libarchive.entry_set_mode(header, modes[entry->type] | (entry->executable ? 0111 : 0));
    libarchive.entry_set_size(header, size);
    libarchive.entry_set_mtime(header, FIXED_TIME, 0);
    return check(writer, libarchive.write_header(writer->archive, header) == ARCHIVE_OK, err);
}

static bool write_file(struct writer *writer, const struct pack_entry *entry, struct error *err) {
    OWNED(drop_fd) int fd = openat(writer->root, entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status; /* It may have been saved again since it was listed. */
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(err, "Cannot pack %s", entry->path);
    if (!write_header(writer, entry, status.st_size, err))
        return false;
    char block[128 * 1024];
    for (int64_t left = status.st_size; left > 0;) {
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, block, min_i64(left, sizeof block)));
        if (size < 0)
            return fail_errno(err, "Cannot pack %s", entry->path);
        if (size == 0)
            return fail(err, ERROR_CONFLICT,
                        "%s changed while it was being packed; try again, or "
                        "leave it out with --exclude.",
                        entry->path);
        if (!check(writer, libarchive.write_data(writer->archive, block, size) == size, err))
            return false;
        left -= size;
        writer->done += size;
        if (writer->progress)
            writer->progress(writer->context, writer->done);
    }
    return true;
}

bool pack_write(const struct pack_list *list, int fd, struct digest *digest,
                void (*progress)(void *context, int64_t done), void *context, struct error *err) {
    if (!libarchive_load(err))
        return false;
    OWNED(writer_clear) struct writer writer = {.fd = fd, .progress = progress, .context = context};
    writer.root = open(list->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (writer.root < 0)
        return fail_errno(err, "Cannot pack %s", list->root);
    writer.limit = list->max_archive_size;
    sha256_init(&writer.hash);
    writer.header = libarchive.entry_new();
    struct archive *archive = writer.archive = libarchive.write_new();
    bool opened = libarchive.write_set_format_gnutar(archive) == ARCHIVE_OK &&
                  libarchive.write_add_filter_zstd(archive) == ARCHIVE_OK &&
                  libarchive.write_set_bytes_per_block(archive, 0) == ARCHIVE_OK &&
                  libarchive.write_open(archive, &writer, NULL, write_out, NULL) == ARCHIVE_OK;
    if (!check(&writer, opened, err))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        const struct pack_entry *entry = &list->entries[i];
        if (!(entry->type == PACK_FILE ? write_file(&writer, entry, err)
                                       : write_header(&writer, entry, 0, err)))
            return false;
    }
    if (!check(&writer, libarchive.write_close(archive) == ARCHIVE_OK, err))
        return false;
    *digest = digest_finish(&writer.hash);
    return true;
}
