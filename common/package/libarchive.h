/* libarchive's functions, without their prefix. It is loaded at its first use: it brings a dozen
 * more libraries, whose 3 ms every command and every job with a cached environment would pay. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
    X(entry_copy_pathname) X(entry_copy_symlink) X(entry_filetype) X(entry_free) \
    X(entry_hardlink) X(entry_is_encrypted) X(entry_new) X(entry_pathname) X(entry_perm) \
    X(entry_set_mode) X(entry_set_mtime) X(entry_set_size) X(entry_size) X(entry_symlink) \
    X(error_string) X(filter_bytes) X(format) X(read_data) X(read_data_block) X(read_free) \
    X(read_header_position) X(read_new) X(read_next_header) X(read_open) X(read_open_fd) \
    X(read_support_filter_bzip2) X(read_support_filter_xz) X(read_support_filter_zstd) \
    X(read_support_format_raw) X(read_support_format_tar) X(read_support_format_zip_seekable) \
    X(set_error) X(write_add_filter_zstd) X(write_close) X(write_data) X(write_free) \
    X(write_header) X(write_new) X(write_open) X(write_set_bytes_per_block) \
    X(write_set_format_gnutar)
/* clang-format on */

struct libarchive {
#define DECLARE(name) __typeof__(archive_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Filled once libarchive_load() has succeeded, which any thread may call any number of times. */
extern struct libarchive libarchive;
bool libarchive_load(struct error *err);
