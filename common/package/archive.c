/* Checking is unpacking without the writes: both keep one record of the paths seen, so they refuse
 * the same archives. The writes go through descriptors and follow no link. */
#include "package/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "package/reader.h"

struct unpacking {
    struct reader reader;
    struct package_limits limits;
    int64_t size, entries;
    struct map tree;   /* A path's hash, so that long names cost no memory, to one of the marks. */
    char *parent_path; /* Of the last member; most share it with the next. */
    int root, parent;  /* -1 when only checking. */
    char *top_folder;
    size_t top_count;
};

static char folder_mark, other_mark;
enum { KEY_SIZE = 24 };

static void unpacking_clear(struct unpacking *state) {
    reader_close(&state->reader);
    map_clear(&state->tree, NULL);
    free(state->parent_path);
    free(state->top_folder);
    drop_fd(&state->root);
    drop_fd(&state->parent);
}

static bool fail_member(const struct unpacking *state, const char *problem, struct error *err) {
    OWNED(drop_memory) char *name = text_printable(state->reader.member.path, false);
    if (!problem)
        return fail_errno(err, "Cannot unpack %s", name);
    return fail(err, ERROR_INVALID, "The archive's entry \"%.300s\" %s.", name, problem);
}

static bool count_entry(struct unpacking *state, struct error *err) {
    if (++state->entries > state->limits.entries && state->limits.entries)
        return fail(err, ERROR_TOO_LARGE,
                    "The archive holds more than %" PRId64
                    " files and folders, which is the limit.",
                    state->limits.entries);
    return true;
}

static bool count_bytes(struct unpacking *state, int64_t size, struct error *err) {
    int64_t limit = state->limits.unpacked_size ? state->limits.unpacked_size : INT64_MAX;
    if (size > limit - state->size)
        return fail(err, ERROR_TOO_LARGE,
                    "The archive unpacks to more than %s, which is the limit.",
                    format_size(limit).text);
    state->size += size;
    return true;
}

/* Records the first `size` bytes of a path, and returns the mark that was there. */
static const char *record(struct unpacking *state, const char *path, size_t size, char *mark) {
    const char *before = map_put(&state->tree, digest_of(path, size).hex, KEY_SIZE, mark);
    bool finder_file = text_equal(path, ".DS_Store") || text_starts_with(path, "._");
    if (!before && !memchr(path, '/', size) && !(finder_file && mark == &other_mark)) {
        free(state->top_folder);
        state->top_folder = mark == &folder_mark ? xstrndup(path, size) : NULL;
        state->top_count++;
    }
    return before;
}

/* The folder that holds `path`, made if missing; -1 on failure. */
static int open_parent(int root, const char *path) {
    int fd = fcntl(root, F_DUPFD_CLOEXEC, 0), flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    for (const char *slash; fd >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        OWNED(drop_memory) char *name = xstrndup(path, slash - path);
        OWNED(drop_fd) int above = fd;
        fd = openat(above, name, flags);
        if (fd < 0 && errno == ENOENT && mkdirat(above, name, 0755) == 0)
            fd = openat(above, name, flags);
    }
    return fd;
}

static bool enter_parent(struct unpacking *state, const char *path, struct error *err) {
    OWNED(drop_memory) char *parent = xstrndup(path, path_name(path) - path);
    if (text_equal(parent, state->parent_path))
        return true;
    /* Upwards, since a folder that is known has all its parents recorded. */
    for (const char *end = strrchr(path, '/'); end; end = memrchr(path, '/', end - path)) {
        const char *before = record(state, path, end - path, &folder_mark);
        if (before == &other_mark)
            return fail_member(state, "lies under a link or a file, and so could land outside",
                               err);
        if (before)
            break;
        if (!count_entry(state, err))
            return false;
    }
    free(state->parent_path);
    state->parent_path = TAKE(parent);
    drop_fd(&state->parent);
    return state->root < 0 || (state->parent = open_parent(state->root, path)) >= 0 ||
           fail_member(state, NULL, err);
}

/* Reads all the member's data, which tests its checksum, into `fd` unless that is -1. */
static bool copy_data(struct unpacking *state, int fd, struct error *err) {
    int64_t length = state->reader.member.size, position = 0;
    if (!count_bytes(state, length, err))
        return false;
    while (true) {
        const void *data;
        size_t size;
        int64_t offset;
        if (!reader_data(&state->reader, &data, &size, &offset, err))
            return false;
        if (!size)
            break;
        if (offset < position || offset > length - (int64_t)size)
            return fail_member(state, "is damaged: it holds more than it declares", err);
        if (fd >= 0 &&
            ((offset != position && lseek(fd, offset, SEEK_SET) < 0) || !write_all(fd, data, size)))
            return fail_member(state, NULL, err);
        position = offset + (int64_t)size;
    }
    return fd < 0 || position == length || ftruncate(fd, length) == 0 ||
           fail_member(state, NULL, err);
}

/* The owner can always read a file and enter a folder, whatever the archive says. */
static bool create(struct unpacking *state, int *fd) {
    const struct member *member = &state->reader.member;
    const char *name = path_name(member->path);
    if (member->type == MEMBER_FOLDER)
        return mkdirat(state->parent, name, member->mode | S_IRWXU) == 0 || errno == EEXIST;
    if (member->type == MEMBER_LINK)
        return symlinkat(member->target, state->parent, name) == 0;
    if (member->type == MEMBER_HARD_LINK) {
        OWNED(drop_fd) int folder = open_parent(state->root, member->target);
        return folder >= 0 &&
               linkat(folder, path_name(member->target), state->parent, name, 0) == 0;
    }
    *fd = openat(state->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC,
                 member->mode ? member->mode | S_IRUSR : 0644);
    return *fd >= 0;
}

static bool place_member(struct unpacking *state, int *fd, struct error *err) {
    const struct member *member = &state->reader.member;
    if (member->type == MEMBER_HARD_LINK) {
        struct digest key = digest_of(member->target, strlen(member->target));
        if (map_get(&state->tree, key.hex, KEY_SIZE) != &other_mark)
            return fail_member(state, "is a hard link to no earlier file of the archive", err);
        if (text_equal(member->target, member->path)) /* tar was given one file twice. */
            return true;
    }
    if (!enter_parent(state, member->path, err))
        return false;
    char *mark = member->type == MEMBER_FOLDER ? &folder_mark : &other_mark;
    const char *before = record(state, member->path, strlen(member->path), mark);
    if (before && before != mark)
        return fail_member(state, "is there both as a folder and as a file", err);
    if (state->root < 0)
        return true;
    /* As with tar, the later of two files wins. */
    if (before == &other_mark && unlinkat(state->parent, path_name(member->path), 0) < 0)
        return fail_member(state, NULL, err);
    return create(state, fd) || fail_member(state, NULL, err);
}

static bool unpack(struct unpacking *state, int archive, struct error *err) {
    if (!reader_open(&state->reader, archive, err))
        return false;
    while (reader_next(&state->reader, err)) {
        enum member_type type = state->reader.member.type;
        if (type == MEMBER_END)
            return true;
        OWNED(drop_fd) int fd = -1;
        if (!count_entry(state, err) ||
            (type != MEMBER_SKIPPED && !place_member(state, &fd, err)) ||
            !copy_data(state, fd, err))
            return false;
    }
    return false;
}

bool package_check(int fd, const struct package_limits *limits, struct error *err) {
    OWNED(unpacking_clear) struct unpacking state = {.root = -1, .parent = -1};
    if (limits)
        state.limits = *limits;
    return unpack(&state, fd, err);
}

bool package_unpack(int fd, const char *folder, char **sole_folder, struct error *err) {
    OWNED(unpacking_clear) struct unpacking state = {.parent = -1};
    state.root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (state.root < 0)
        return fail_errno(err, "Cannot unpack into %s", folder);
    if (!unpack(&state, fd, err))
        return false;
    if (sole_folder)
        *sole_folder = state.top_count == 1 ? TAKE(state.top_folder) : NULL;
    return true;
}
