/* Fetching one output safely. */
#include "cli/show/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/connection/remote.h"
#include "cli/show/describe.h"

/* The hidden file that is being filled. */
struct partial {
    struct download *download;
    const json_t *output;
    int fd, write_errno;
    int64_t size;
    bool begun; /* The current reply has brought bytes. */
};

static bool is_safe(const char *path) {
    OWNED(strings_clear) struct strings parts = {0};
    strings_split(&parts, path, '/');
    return parts.count > 0 && !strings_contain(&parts, "") && !strings_contain(&parts, ".") &&
           !strings_contain(&parts, "..");
}

/* The folder that holds `path`; -1 with errno. */
static int open_folder(int root, const char *path, bool make) {
    OWNED(strings_clear) struct strings parts = {0};
    strings_split(&parts, path, '/');
    int folder = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; folder >= 0 && i + 1 < parts.count; i++) {
        int outer = folder;
        bool exists = !make || mkdirat(outer, parts.items[i], 0777) == 0 || errno == EEXIST;
        folder = exists
                     ? openat(outer, parts.items[i], O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
        close(outer);
    }
    return folder;
}

static bool has_content(int fd, const json_t *output) {
    struct stat status;
    struct digest digest;
    struct error ignored;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size == json_get_integer(output, "size") &&
           digest_of_file(fd, &digest, &ignored) &&
           text_equal(digest.hex, member(output, "sha256"));
}

bool output_file_check(const struct download *download, const json_t *output, bool *is_there,
                       struct error *err) {
    const char *path = member(output, "path");
    if (!is_safe(path))
        return fail(err, ERROR_INVALID,
                    "The output \"%s\" would land outside %s, so nothing is downloaded. Name the "
                    "outputs that you want after the job.",
                    path, download->dir);
    *is_there = false;
    OWNED(drop_fd) int folder = open_folder(download->root, path, false);
    if (folder < 0 && errno == ENOTDIR)
        return fail(err, ERROR_CONFLICT,
                    "In %s, a file or a link stands where %s needs a folder. Choose another --dir.",
                    download->dir, path);
    struct stat status;
    if (folder < 0 || fstatat(folder, path_name(path), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || fail_errno(err, "Cannot look at %s/%s", download->dir, path);
    if (S_ISDIR(status.st_mode))
        return fail(
            err, ERROR_CONFLICT,
            "%s/%s is a folder, and the output of that name is a file. Choose another --dir.",
            download->dir, path);
    OWNED(drop_fd)
    int fd = openat(folder, path_name(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    *is_there = fd >= 0 && has_content(fd, output);
    return *is_there || download->cli->options.download.force ||
           fail(err, ERROR_CONFLICT,
                "%s/%s is there already, and differs, so nothing is downloaded. Replace it with "
                "--force, or choose another --dir.",
                download->dir, path);
}

static bool start_over(struct partial *partial) {
    partial->size = 0;
    return ftruncate(partial->fd, 0) == 0;
}

static bool on_bytes(void *context, const struct client_reply *reply, const char *data,
                     size_t size) {
    struct partial *partial = context;
    /* A proxy may ignore Range, and send it all. */
    bool from_the_start = !partial->begun && partial->size > 0 && reply->status != 206;
    partial->begun = true;
    if ((from_the_start && !start_over(partial)) || !write_all(partial->fd, data, size)) {
        partial->write_errno = errno;
        return false;
    }
    partial->size += (int64_t)size;
    progress_update(&partial->download->progress, partial->download->done + partial->size);
    return true;
}

static char *route_of(const struct partial *partial) {
    OWNED(drop_memory) char *outputs = xasprintf("/jobs/%s/outputs", partial->download->job_id);
    return text_url_path(outputs, member(partial->output, "path"));
}

/* Resumes after each broken connection, for as long as that makes progress. */
static bool fetch_the_rest(struct partial *partial, struct error *err) {
    OWNED(drop_memory) char *route = route_of(partial);
    while (partial->size < json_get_integer(partial->output, "size")) {
        int64_t before = partial->size;
        OWNED(drop_memory) char *range = xasprintf("Range: bytes=%lld-", (long long)before);
        const char *headers[] = {before ? range : NULL, NULL};
        struct client_request request = {.method = "GET",
                                         .path = route,
                                         .headers = headers,
                                         .sink = on_bytes,
                                         .context = partial};
        OWNED(client_reply_clear) struct client_reply reply = {0};
        partial->begun = false;
        if (remote_send(partial->download->cli, &request, &reply, err))
            return true;
        errno = partial->write_errno;
        if (errno)
            return fail_errno(err, "Cannot write in %s", partial->download->dir);
        if (err->kind != ERROR_UNAVAILABLE || partial->size <= before)
            return false;
    }
    return true;
}

static bool fill(struct partial *partial, struct error *err) {
    partial->size = lseek(partial->fd, 0, SEEK_END);
    /* What an earlier run left may be damaged, and is then worth a second try. */
    for (int tries = partial->size > 0 ? 2 : 1; tries > 0; tries--) {
        if (!fetch_the_rest(partial, err))
            return false;
        if (has_content(partial->fd, partial->output))
            return true;
        if (!start_over(partial))
            break;
    }
    return fail(err, ERROR_INTERNAL, "What arrived does not match its SHA-256, and is not kept.");
}

static bool give_name(int folder, const char *hidden, const char *name, bool replace) {
    if (!replace && renameat2(folder, hidden, folder, name, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS lacks that flag. */
    return (replace || errno == EINVAL) && renameat(folder, hidden, folder, name) == 0;
}

bool output_file_fetch(struct download *download, const json_t *output, struct error *err) {
    const char *path = member(output, "path"), *sha256 = member(output, "sha256");
    OWNED(drop_memory) char *identity = xasprintf("%s %s", sha256, path);
    OWNED(drop_memory)
    char *hidden = xasprintf(".jobsubmit-%.16s.part", digest_of(identity, strlen(identity)).hex);
    OWNED(drop_fd) int folder = open_folder(download->root, path, true);
    OWNED(drop_fd)
    int fd = folder < 0 ? -1
                        : openat(folder, hidden,
                                 O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_errno(err, "Cannot write %s/%s", download->dir, path);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(err, ERROR_CONFLICT, "Another download is writing %s/%s. Wait for it to end.",
                    download->dir, path);
    struct partial partial = {.download = download, .output = output, .fd = fd};
    if (!fill(&partial, err)) {
        if (partial.size == 0)
            unlinkat(folder, hidden, 0);
        struct error cause = *err;
        return fail(err, cause.kind, "Cannot download %s. %s\nThe same command goes on from here.",
                    path, cause.message);
    }
    download->done += partial.size;
    return give_name(folder, hidden, path_name(path), download->cli->options.download.force) ||
           fail_errno(err, "Cannot write %s/%s", download->dir, path);
}
