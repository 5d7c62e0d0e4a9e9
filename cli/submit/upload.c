/* Packing into a temporary file, and sending that: memory does not depend on the size. */
#include "cli/submit/upload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/connection/remote.h"
#include "cli/terminal/status_line.h"
#include "cli/terminal/terminal.h"

#define BIGGEST_SHOWN 4
#define PATH_WIDTH 70

static bool is_python_file(const char *path) {
    return text_ends_with(path, ".py") || text_ends_with(path, ".pyc") ||
           text_ends_with(path, ".so");
}

bool upload_open(const char *path, int module, const struct pack_options *options,
                 struct upload *out, struct error *err) {
    *out = (struct upload){.path = xstrdup(path), .module = module, .fd = -1};
    const char *what = module == NOT_A_MODULE ? "working dir" : "module";
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(err, "Cannot read the %s %s", what, path);
    if (module == NOT_A_MODULE && S_ISREG(status.st_mode) && is_python_file(path)) {
        OWNED(drop_memory) char *folder = path_parent(path);
        return fail_usage(err,
                          "The working dir is a folder or an archive, and %s is neither. Send its "
                          "folder: `-w %s`",
                          path, folder);
    }
    if (S_ISREG(status.st_mode) && !is_python_file(path)) {
        out->fd = open(path, O_RDONLY | O_CLOEXEC);
        return out->fd >= 0 || fail_errno(err, "Cannot read the %s %s", what, path);
    }
    if (!pack_list(path, options, &out->list, err))
        return false;
    for (size_t i = 0; i < out->list.warnings.count; i++)
        say_warning("%s", out->list.warnings.items[i]);
    if (out->list.count == 0)
        say_warning("Nothing in %s is sent: it is empty, or all of it is ignored. --include sends "
                    "ignored files.",
                    path);
    return true;
}

struct weight {
    char *path;
    int64_t size;
};

/* Keeps the list in order, and takes over the path. */
static void rank(struct weight biggest[BIGGEST_SHOWN], struct weight candidate) {
    for (size_t i = 0; i < BIGGEST_SHOWN; i++) {
        if (candidate.size > biggest[i].size) {
            struct weight displaced = biggest[i];
            biggest[i] = candidate;
            candidate = displaced;
        }
    }
    free(candidate.path);
}

static void rank_top_folders(const struct pack_list *list, struct weight biggest[BIGGEST_SHOWN]) {
    OWNED(drop_memory) struct weight *folders = xcalloc(list->count + 1, sizeof *folders);
    size_t count = 0;
    struct map by_name = {0};
    for (size_t i = 0; i < list->count; i++) {
        const char *path = list->entries[i].path;
        size_t size = strcspn(path, "/");
        if (!path[size])
            continue;
        struct weight *folder = map_get(&by_name, path, size);
        if (!folder) {
            folder = &folders[count++];
            folder->path = xstrndup(path, size + 1);
            map_put(&by_name, path, size, folder);
        }
        folder->size += list->entries[i].size;
    }
    map_clear(&by_name, NULL);
    for (size_t i = 0; i < count; i++)
        rank(biggest, folders[i]);
}

static void add_biggest(const struct pack_list *list, struct buffer *text) {
    struct weight biggest[2 * BIGGEST_SHOWN] = {0};
    rank_top_folders(list, biggest);
    for (size_t i = 0; i < list->count; i++)
        rank(biggest + BIGGEST_SHOWN,
             (struct weight){xstrdup(list->entries[i].path), list->entries[i].size});
    for (size_t i = 0; i < COUNT_OF(biggest); i++) {
        OWNED(drop_memory) char *path = biggest[i].path;
        if (biggest[i].size <= list->size / 100)
            continue;
        OWNED(drop_memory) char *shown = text_shorten(path, PATH_WIDTH);
        buffer_printf(text, "  %10s  %s\n", format_size(biggest[i].size).text, shown);
    }
}

static bool fail_too_large(const struct upload *upload, int64_t limit, struct error *err) {
    if (!upload->list.root)
        return fail(err, ERROR_TOO_LARGE,
                    "%s has %s, and the server takes at most %s. Make it smaller, or have the "
                    "server's --max-package raised.",
                    upload->path, format_size(upload->size).text, format_size(limit).text);
    OWNED(buffer_clear) struct buffer biggest = {0};
    add_biggest(&upload->list, &biggest);
    return fail(err, ERROR_TOO_LARGE,
                "%s holds %s, and even packed that is more than the %s that the server takes.%s\n%s"
                "Leave out what the job does not need with --exclude or a .jobsubmitignore, and "
                "keep data where the nodes can read it.",
                upload->list.root, format_size(upload->list.size).text, format_size(limit).text,
                biggest.size ? " The biggest:" : "", buffer_text(&biggest));
}

static void on_packed(void *progress, int64_t done) {
    progress_update(progress, done);
}

static bool write_archive(struct upload *upload, int64_t limit, bool quiet, struct digest *digest,
                          struct error *err) {
    struct progress progress = progress_start(quiet ? NULL : "Packing", upload->list.size);
    upload->list.max_archive_size = limit;
    bool written = file_temporary(&upload->fd, err) &&
                   pack_write(&upload->list, upload->fd, digest, on_packed, &progress, err);
    status_line_hide();
    if (!written && err->kind == ERROR_NO_STORAGE)
        return fail(
            err, ERROR_NO_STORAGE,
            "There is no room to pack %s. Set TMPDIR to a folder that has room for up to %s.",
            upload->path, format_size(upload->list.size).text);
    return written || (err->kind == ERROR_TOO_LARGE && fail_too_large(upload, limit, err));
}

bool upload_pack(struct upload *upload, int64_t limit, bool quiet, struct error *err) {
    struct digest digest;
    struct stat status;
    if (upload->list.root && !write_archive(upload, limit, quiet, &digest, err))
        return false;
    if (fstat(upload->fd, &status) != 0)
        return fail_errno(err, "Cannot read %s", upload->path);
    upload->size = status.st_size;
    if (limit && upload->size > limit)
        return fail_too_large(upload, limit, err);
    if (!upload->list.root && !digest_of_file(upload->fd, &digest, err))
        return false;
    upload->id = xasprintf("sha256:%s", digest.hex);
    return true;
}

static bool on_sent(void *context, int64_t sent) {
    struct progress *progress = context;
    if (progress->label)
        progress->label = sent < progress->total ? "Uploading" : "Storing";
    progress_update(progress, sent);
    return true;
}

bool upload_send(struct cli *cli, const struct upload *upload, struct error *err) {
    OWNED(drop_memory) char *path = xasprintf("/packages/%s", upload->id);
    OWNED(client_reply_clear) struct client_reply known = {0};
    if (remote_send(cli, &(struct client_request){.method = "HEAD", .path = path}, &known, err))
        return true;
    /* A reply to HEAD has no body, so any error is left for the POST to explain. */
    if (err->kind == ERROR_UNAVAILABLE)
        return false;

    struct progress progress =
        progress_start(cli->options.quiet ? NULL : "Uploading", upload->size);
    /* The server reads all of the archive before it answers. */
    struct client_request request = {.method = "POST",
                                     .path = "/packages",
                                     .body_fd = upload->fd,
                                     .silence = 10 * MINUTE,
                                     .tick = on_sent,
                                     .context = &progress};
    OWNED(client_reply_clear) struct client_reply reply = {0};
    OWNED(drop_json) json_t *stored = NULL;
    bool sent = remote_send(cli, &request, &reply, err) &&
                client_reply_json(cli->client, &reply, &stored, err);
    status_line_hide();
    if (!sent)
        return fail_prefix(err, "Cannot upload %s (%s). ", upload->path,
                           format_size(upload->size).text);
    if (!text_equal(json_get_text(stored, "id"), upload->id))
        return fail(err, ERROR_CONFLICT, "%s changed while it was being uploaded. Try again.",
                    upload->path);
    if (!cli->options.quiet)
        say("Uploaded %s (%s).",
            upload->list.root && upload->module == NOT_A_MODULE ? upload->list.root : upload->path,
            format_size(upload->size).text);
    return true;
}

void upload_clear(struct upload *upload) {
    free(upload->path);
    free(upload->id);
    pack_list_clear(&upload->list);
    drop_fd(&upload->fd);
}
