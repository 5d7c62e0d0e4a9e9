/* An archive's entries, with names normalised and checked, and metadata files marked. This hides
 * libarchive's quirks. */
#pragma once

#include <locale.h>
#include <sys/types.h>

#include "base/error.h"

enum member_type {
    MEMBER_END,
    MEMBER_FILE,
    MEMBER_FOLDER,
    MEMBER_LINK,
    MEMBER_HARD_LINK,
    MEMBER_SKIPPED, /* The top folder itself, macOS metadata, a device or a pipe. */
};

/* Valid until the next one is read. */
struct member {
    enum member_type type;
    char *path;   /* Relative, without "." or "..". */
    char *target; /* Of a link; a hard link's is as clean as a path. */
    mode_t mode;
    int64_t size;
};

struct reader {
    struct archive *archive;
    struct archive *decompressor; /* Feeds `archive`, unless the file is a zip. */
    struct gzFile_s *gzip;        /* Or this does. */
    char *block;
    locale_t locale, locale_before;
    bool is_zip, is_empty;
    struct member member;
};

/* Whether or not this fails, the same thread must call reader_close. */
bool reader_open(struct reader *reader, int fd, struct error *err);
bool reader_next(struct reader *reader, struct error *err);
/* The member's next piece, which holes may precede. *size is 0 at its end. */
bool reader_data(struct reader *reader, const void **data, size_t *size, int64_t *offset,
                 struct error *err);
void reader_close(struct reader *reader);
