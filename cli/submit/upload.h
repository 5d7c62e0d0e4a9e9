/* A working dir or a module on its way to the server. */
#pragma once

#include "cli/cli.h"
#include "package/checkout.h"
#include "tree/tree.h"

struct upload {
    char *path;
    char *real_path;
    bool is_module;              /* Else a working dir. */
    struct pack_options options; /* Borrowed. */
    struct tree tree;            /* Its list has no root for an archive, which is sent as it is. */
    struct checkout checkout;
    int fd; /* Of the archive, if it goes as one. */
    int64_t limit;
    int changes; /* How often its files have changed under it. */
    char *id;
    int64_t size;
};

/* All that one submission sends, each thing once. */
struct uploads {
    struct upload **items;
    size_t count;
};

/* Unless it is among them already, lists a folder, with warnings on standard error, or opens an
 * archive. *out is borrowed. */
bool uploads_add(struct uploads *uploads, const char *path, bool is_module,
                 const struct pack_options *options, struct upload **out, struct error *err);
/* Gives each its id and size, in the form that suits the server, whose GET /version that is. Past
 * the server's limit, the error names the biggest paths. */
bool uploads_pack(const struct cli *cli, struct uploads *uploads, const json_t *version,
                  struct error *err);
/* What the server lacks of them. One whose files change meanwhile gets another id. */
bool uploads_send(struct cli *cli, struct uploads *uploads, struct error *err);
void uploads_clear(struct uploads *uploads);

/* Whether the server, whose GET /version that is, is of a later release than the first. */
bool server_has_trees(const json_t *version);
