#include "package/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/text.h"
#include "package/libarchive.h"

enum { BLOCK_SIZE = 64 * 1024, MAX_PADDING = 16 << 20 };

static bool fail_damaged(const struct reader *reader, struct error *err) {
    const char *reason = libarchive.error_string(reader->archive);
    OWNED(drop_memory) char *clean = text_printable(reason ? reason : "it is cut off", false);
    return fail(err, ERROR_INVALID, "The archive is damaged or cut off (%s); make it again.",
                clean);
}

static bool fail_unknown_format(struct error *err) {
    return fail(err, ERROR_INVALID,
                "This is not an archive, or it is damaged: a package is a zip "
                "or a tar, plain or under gzip, zstd, xz or bzip2.");
}

/* The tar's bytes. They are decompressed apart from it so that the stream can be read to its end,
 * where the checksum is, and by zlib for gzip, whose checksum libarchive does not test. */
static la_ssize_t read_tar(struct archive *archive, void *context, const void **data) {
    struct reader *reader = context;
    *data = reader->block;
    la_ssize_t size;
    const char *reason;
    if (reader->gzip) {
        int status;
        size = gzread(reader->gzip, reader->block, BLOCK_SIZE);
        reason = gzerror(reader->gzip, &status);
        size = status == Z_OK ? size : -1;
        if (strstr(reason, ": ")) /* After "<fd:3>". */
            reason = strstr(reason, ": ") + 2;
    } else {
        size = libarchive.read_data(reader->decompressor, reader->block, BLOCK_SIZE);
        reason = libarchive.error_string(reader->decompressor);
    }
    if (size < 0)
        libarchive.set_error(archive, EILSEQ, "%s", reason ? reason : "it does not decompress");
    return size < 0 ? -1 : size;
}

static bool open_decompressor(struct reader *reader, int fd, bool is_gzip) {
    if (is_gzip) {
        int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        if (!(reader->gzip = gzdopen(copy, "r")))
            drop_fd(&copy);
        return reader->gzip && gzbuffer(reader->gzip, BLOCK_SIZE) == 0;
    }
    /* By name: some of the other filters run outside programs. */
    struct archive *archive = reader->decompressor = libarchive.read_new();
    libarchive.read_support_filter_zstd(archive);
    libarchive.read_support_filter_xz(archive);
    libarchive.read_support_filter_bzip2(archive);
    libarchive.read_support_format_raw(archive);
    struct archive_entry *entry;
    return libarchive.read_open_fd(archive, fd, BLOCK_SIZE) == ARCHIVE_OK &&
           libarchive.read_next_header(archive, &entry) == ARCHIVE_OK;
}

static bool open_zip(struct reader *reader, int fd, struct error *err) {
    /* The streaming reader would lose modes and links, and take a cut-off zip for whole. */
    libarchive.read_support_format_zip_seekable(reader->archive);
    return libarchive.read_open_fd(reader->archive, fd, BLOCK_SIZE) == ARCHIVE_OK ||
           fail(err, ERROR_INVALID, "The zip archive is damaged or cut off; make it again.");
}

bool reader_open(struct reader *reader, int fd, struct error *err) {
    *reader = (struct reader){.block = xcalloc(BLOCK_SIZE, 1)};
    if (!libarchive_load(err))
        return false;
    reader->archive = libarchive.read_new();
    char magic[23] = "";
    ssize_t size = pread(fd, magic, sizeof magic, 0);
    if (size < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return fail_errno(err, "Cannot read the archive");
    reader->is_empty = size == 22 && memcmp(magic, "PK\5\6", 4) == 0;
    reader->is_zip = memcmp(magic, "PK\3\4", 4) == 0 || memcmp(magic, "PK00PK\3\4", 8) == 0;
    /* In the C locale libarchive leaves a tar's names as they are, byte for byte, but gives no name
     * at all for a zip's that is not ASCII. */
    if ((reader->locale = newlocale(LC_CTYPE_MASK, reader->is_zip ? "C.UTF-8" : "C", NULL)))
        reader->locale_before = uselocale(reader->locale);
    if (reader->is_empty || reader->is_zip)
        return reader->is_empty || open_zip(reader, fd, err);
    libarchive.read_support_format_tar(reader->archive);
    return (open_decompressor(reader, fd, memcmp(magic, "\x1f\x8b", 2) == 0) &&
            libarchive.read_open(reader->archive, reader, NULL, read_tar, NULL) == ARCHIVE_OK) ||
           fail_unknown_format(err);
}

/* Windows writes zip names in its old code page, without saying so. */
static char *from_cp437(const char *name) {
    OWNED(buffer_clear) struct buffer text = {0};
    return text_convert("CP437", name, strlen(name), &text) ? buffer_take(&text) : xstrdup(name);
}

#define fail_name(name, problem, err) (set_name_error(name, problem, err), failed())

static void set_name_error(const char *name, const char *problem, struct error *err) {
    OWNED(drop_memory) char *printable = text_printable(name, false);
    char shown[256];
    text_copy(shown, sizeof shown, printable);
    error_set(err, ERROR_INVALID, "The archive's entry \"%s\" %s.", shown, problem);
}

static bool clean_path(bool is_zip, const char *name, char **out, struct error *err) {
    static const char outside[] = "would land outside the working dir; make the archive from "
                                  "inside the folder, with relative paths";
    if (!name)
        return fail(err, ERROR_INVALID, "The archive has an entry whose name cannot be read.");
    bool recode = is_zip && !text_is_utf8(name, strlen(name));
    OWNED(drop_memory) char *copy = recode ? from_cp437(name) : xstrdup(name);
    for (char *at = copy; is_zip && (at = strchr(at, '\\'));)
        *at = '/';
    if (copy[0] == '/' && copy[1])
        return fail_name(name, outside, err);
    OWNED(buffer_clear) struct buffer path = {0};
    char *rest = NULL;
    for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (text_equal(part, ".."))
            return fail_name(name, outside, err);
        if (strlen(part) > NAME_MAX || path.size + strlen(part) + 1 >= PATH_MAX)
            return fail_name(name, "has a longer name than Linux allows", err);
        if (!text_equal(part, ".")) {
            buffer_add_text(&path, path.size ? "/" : "");
            buffer_add_text(&path, part);
        }
    }
    *out = buffer_take(&path);
    return true;
}

/* macOS never writes GNU's format, and we always do: there, a "._name" is the user's own file. */
static bool is_mac_metadata(const struct reader *reader, const char *path, bool is_folder) {
    return text_equal(path, "__MACOSX") || text_starts_with(path, "__MACOSX/") ||
           (!is_folder && text_starts_with(path_name(path), "._") &&
            libarchive.format(reader->archive) != ARCHIVE_FORMAT_TAR_GNUTAR);
}

static bool describe(struct reader *reader, struct archive_entry *entry, struct error *err) {
    struct member *member = &reader->member;
    const char *name = libarchive.entry_pathname(entry),
               *hard_link = libarchive.entry_hardlink(entry);
    if (!clean_path(reader->is_zip, name, &member->path, err))
        return false;
    if (libarchive.entry_is_encrypted(entry))
        return fail_name(name, "is encrypted; make the archive without a password", err);
    mode_t type = libarchive.entry_filetype(entry);
    if (reader->is_zip && text_ends_with(name, "\\"))
        type = AE_IFDIR;
    member->mode = libarchive.entry_perm(entry) & 0777;
    member->size = libarchive.entry_size(entry);
    member->type = MEMBER_SKIPPED;
    if (member->size < 0)
        return fail_name(name, "has an impossible size", err);
    if (!member->path[0] || is_mac_metadata(reader, member->path, type == AE_IFDIR))
        return true;
    if (hard_link) {
        member->type = MEMBER_HARD_LINK;
        return clean_path(reader->is_zip, hard_link, &member->target, err);
    }
    if (type == AE_IFLNK) {
        member->type = MEMBER_LINK;
        member->target = xstrdup(libarchive.entry_symlink(entry));
        if (!member->target || !member->target[0] || strlen(member->target) >= PATH_MAX)
            return fail_name(name, "is a link without a usable target", err);
    } else if (type == AE_IFREG || type == AE_IFDIR) {
        member->type = type == AE_IFDIR ? MEMBER_FOLDER : MEMBER_FILE;
    }
    return true;
}

static bool check_tar_end(struct reader *reader, struct error *err) {
    /* libarchive also reports the end if the bytes merely stop between two entries. */
    if (libarchive.filter_bytes(reader->archive, 0) ==
        libarchive.read_header_position(reader->archive))
        return fail_damaged(reader, err);
    const void *unused;
    la_ssize_t size = 1;
    for (int64_t padding = 0; size > 0 && padding < MAX_PADDING; padding += size)
        size = read_tar(reader->archive, reader, &unused);
    return size >= 0 || fail_damaged(reader, err);
}

static void member_clear(struct member *member) {
    free(member->path);
    free(member->target);
    *member = (struct member){.type = MEMBER_END};
}

bool reader_next(struct reader *reader, struct error *err) {
    member_clear(&reader->member);
    if (reader->is_empty)
        return true;
    struct archive_entry *entry;
    int status = libarchive.read_next_header(reader->archive, &entry);
    if (status == ARCHIVE_EOF)
        return reader->is_zip || check_tar_end(reader, err);
    /* A warning here is about a name's encoding or an attribute that we do not keep. */
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return fail_damaged(reader, err);
    return describe(reader, entry, err);
}

bool reader_data(struct reader *reader, const void **data, size_t *size, int64_t *offset,
                 struct error *err) {
    int status;
    la_int64_t at = 0;
    do
        status = libarchive.read_data_block(reader->archive, data, size, &at);
    while (status == ARCHIVE_OK && !*size);
    *offset = at;
    if (status == ARCHIVE_EOF)
        *size = 0;
    /* Here a warning is a wrong checksum. */
    return status == ARCHIVE_OK || status == ARCHIVE_EOF || fail_damaged(reader, err);
}

void reader_close(struct reader *reader) {
    member_clear(&reader->member);
    if (reader->archive)
        libarchive.read_free(reader->archive);
    if (reader->decompressor)
        libarchive.read_free(reader->decompressor);
    if (reader->gzip)
        gzclose(reader->gzip);
    free(reader->block);
    if (reader->locale) {
        uselocale(reader->locale_before);
        freelocale(reader->locale);
    }
    *reader = (struct reader){0};
}
