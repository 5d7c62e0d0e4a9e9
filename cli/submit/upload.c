/* A folder goes as a tree. It goes as an archive, through a temporary file, to a server that knows
 * no trees, and if its files do not keep still for the two readings that a tree takes. */
#include "cli/submit/upload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/connection/remote.h"
#include "cli/files/trees.h"
#include "cli/terminal/status_line.h"
#include "cli/terminal/terminal.h"
#include "package/placeholders.h"
#include "tree/scan.h"

#define BIGGEST_SHOWN 4
#define MOST_CHANGES 3
#define PATH_WIDTH 70

static bool is_python_file(const char *path) {
    return text_ends_with(path, ".py") || text_ends_with(path, ".pyc") ||
           text_ends_with(path, ".so");
}

static bool upload_open(const char *path, bool is_module, const struct pack_options *options,
                        struct upload *out, struct error *err) {
    *out = (struct upload){.path = xstrdup(path),
                           .real_path = realpath(path, NULL),
                           .is_module = is_module,
                           .options = *options,
                           .fd = -1};
    const char *what = is_module ? "module" : "working dir";
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(err, "Cannot read the %s %s", what, path);
    if (!is_module && S_ISREG(status.st_mode) && is_python_file(path)) {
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
    if (!pack_list(path, options, &out->tree.list, err))
        return false;
    placeholders_find(&out->tree.list, &out->tree.list.warnings);
    if (out->real_path && S_ISDIR(status.st_mode))
        out->checkout = checkout_read(out->real_path);
    strings_extend(&out->tree.list.warnings, &out->checkout.warnings);
    for (size_t i = 0; i < out->tree.list.warnings.count; i++)
        say_warning("%s", out->tree.list.warnings.items[i]);
    if (out->tree.list.count == 0)
        say_warning("Nothing in %s is sent: it is empty, or all of it is ignored. --include sends "
                    "ignored files.",
                    path);
    return true;
}

bool uploads_add(struct uploads *uploads, const char *path, bool is_module,
                 const struct pack_options *options, struct upload **out, struct error *err) {
    OWNED(drop_memory) char *real = realpath(path, NULL);
    for (size_t i = 0; real && i < uploads->count; i++) {
        *out = uploads->items[i];
        /* A module keeps the name that it is given by. */
        if ((*out)->is_module == is_module &&
            (is_module ? text_equal((*out)->path, path) : text_equal((*out)->real_path, real)))
            return true;
    }
    *out = *APPEND(uploads->items, uploads->count) = xcalloc(1, sizeof **out);
    return upload_open(path, is_module, options, *out, err);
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
    if (!upload->tree.list.root)
        return fail(err, ERROR_TOO_LARGE,
                    "%s has %s, and the server takes at most %s. Make it smaller, or have the "
                    "server's --max-package raised.",
                    upload->path, format_size(upload->size).text, format_size(limit).text);
    OWNED(buffer_clear) struct buffer biggest = {0};
    add_biggest(&upload->tree.list, &biggest);
    return fail(err, ERROR_TOO_LARGE,
                "%s holds %s, and even packed that is more than the %s that the server takes.%s\n%s"
                "Leave out what the job does not need with --exclude or a .jobsubmitignore, and "
                "put data in a dataset: see `jobsubmit data put --help`.",
                upload->tree.list.root, format_size(upload->tree.list.size).text,
                format_size(limit).text, biggest.size ? " The biggest:" : "",
                buffer_text(&biggest));
}

static void on_packed(void *progress, int64_t done) {
    progress_update(progress, done);
}

static bool write_archive(struct upload *upload, int64_t limit, bool quiet, struct digest *digest,
                          struct error *err) {
    struct progress progress = progress_start(quiet ? NULL : "Packing", upload->tree.list.size);
    upload->tree.list.max_archive_size = limit;
    bool written = file_temporary(&upload->fd, err) &&
                   pack_write(&upload->tree.list, upload->fd, digest, on_packed, &progress, err);
    status_line_hide();
    if (!written && err->kind == ERROR_NO_STORAGE)
        return fail(
            err, ERROR_NO_STORAGE,
            "There is no room to pack %s. Set TMPDIR to a folder that has room for up to %s.",
            upload->path, format_size(upload->tree.list.size).text);
    return written || (err->kind == ERROR_TOO_LARGE && fail_too_large(upload, limit, err));
}

static bool pack_archive(struct upload *upload, bool quiet, struct error *err) {
    int64_t limit = upload->limit;
    struct digest digest;
    struct stat status;
    if (upload->tree.list.root && !write_archive(upload, limit, quiet, &digest, err))
        return false;
    if (fstat(upload->fd, &status) != 0)
        return fail_errno(err, "Cannot read %s", upload->path);
    upload->size = status.st_size;
    if (limit && upload->size > limit)
        return fail_too_large(upload, limit, err);
    if (!upload->tree.list.root && !digest_of_file(upload->fd, &digest, err))
        return false;
    free(upload->id);
    upload->id = xasprintf(ARCHIVE_ID_PREFIX "%s", digest.hex);
    return true;
}

static bool pack_tree(const struct cli *cli, struct upload *upload, struct error *err) {
    bool fits = true;
    if (!cli_scan_tree(cli, &upload->tree, err) ||
        (upload->limit && !tree_packs_within(&upload->tree, upload->limit, &fits, err)))
        return false;
    if (!fits)
        return fail_too_large(upload, upload->limit, err);
    OWNED(buffer_clear) struct buffer manifest = {0};
    tree_write_manifest(&upload->tree, &manifest);
    free(upload->id);
    upload->id = xstrdup(tree_id_of(manifest.data, manifest.size).text);
    upload->size = upload->tree.list.size;
    return true;
}

/* A file that has grown is most likely a log, and is taken as far as it has come. */
static bool list_again(struct upload *upload, struct error *err) {
    OWNED(tree_clear) struct tree other = {0};
    if (!pack_list(upload->path, &upload->options, &other.list, err))
        return false;
    for (size_t i = 0; i < other.list.count; i++) {
        struct pack_entry *entry = &other.list.entries[i];
        const struct pack_entry *was = tree_find(&upload->tree, entry->path);
        entry->unsettled = was && was->stamp.inode == entry->stamp.inode && was->size < entry->size;
    }
    SWAP(upload->tree, other);
    return true;
}

/* After a failure that may be due to a file that changed. */
static bool pack_again(const struct cli *cli, struct upload *upload, struct error *err) {
    while (text_equal(err->code, TREE_CHANGED) && list_again(upload, err))
        if (++upload->changes < MOST_CHANGES ? pack_tree(cli, upload, err)
                                             : pack_archive(upload, cli->options.quiet, err))
            return true;
    return false;
}

bool server_has_trees(const json_t *version) {
    return json_object_get(json_object_get(version, "limits"), "max_segment") != NULL;
}

static bool upload_pack(const struct cli *cli, struct upload *upload, const json_t *version,
                        struct error *err) {
    const json_t *limits = json_object_get(version, "limits");
    upload->limit = json_get_integer(limits, "max_package");
    if (!upload->tree.list.root || !server_has_trees(version))
        return pack_archive(upload, cli->options.quiet, err);
    return pack_tree(cli, upload, err) || pack_again(cli, upload, err);
}

bool uploads_pack(const struct cli *cli, struct uploads *uploads, const json_t *version,
                  struct error *err) {
    for (size_t i = 0; i < uploads->count; i++)
        if (!upload_pack(cli, uploads->items[i], version, err))
            return false;
    return true;
}

static bool on_sent(void *context, int64_t sent) {
    struct progress *progress = context;
    if (progress->label)
        progress->label = sent < progress->total ? "Uploading" : "Storing";
    progress_update(progress, sent);
    return true;
}

static void announce(const struct cli *cli, const struct upload *upload, int64_t new_bytes) {
    const char *root = upload->tree.list.root;
    const char *name = root && !upload->is_module ? root : upload->path;
    if (cli->options.quiet)
        return;
    if (new_bytes == upload->size)
        say("Uploaded %s (%s).", name, format_size(upload->size).text);
    else if (new_bytes > 0)
        say("Uploaded %s (%s of %s; the server had the rest).", name, format_size(new_bytes).text,
            format_size(upload->size).text);
}

static bool send_archive(struct cli *cli, const struct upload *upload, struct error *err) {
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
    announce(cli, upload, upload->size);
    return true;
}

static bool upload_send(struct cli *cli, struct upload *upload, struct error *err) {
    struct sent_tree sent;
    while (upload->fd < 0) {
        if (cli_send_tree(cli, &upload->tree, "code", &sent, err)) {
            announce(cli, upload, sent.new_bytes);
            return true;
        }
        if (!pack_again(cli, upload, err))
            return fail_prefix(err, "Cannot upload %s (%s). ", upload->path,
                               format_size(upload->size).text);
    }
    return send_archive(cli, upload, err);
}

bool uploads_send(struct cli *cli, struct uploads *uploads, struct error *err) {
    for (size_t i = 0; i < uploads->count; i++)
        if (!upload_send(cli, uploads->items[i], err))
            return false;
    return true;
}

void uploads_clear(struct uploads *uploads) {
    for (size_t i = 0; i < uploads->count; i++) {
        struct upload *upload = uploads->items[i];
        free(upload->path);
        free(upload->real_path);
        free(upload->id);
        tree_clear(&upload->tree);
        checkout_clear(&upload->checkout);
        drop_fd(&upload->fd);
        free(upload);
    }
    free(uploads->items);
    *uploads = (struct uploads){0};
}
