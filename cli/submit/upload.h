/* A working dir or a module on its way to the server. */
#pragma once

#include "cli/cli.h"
#include "package/pack.h"

#define NOT_A_MODULE (-1)

struct upload {
    char *path;
    int module;            /* Its place in py_modules, or NOT_A_MODULE for the working dir. */
    struct pack_list list; /* Its root is NULL for an archive, which is sent as it is. */
    int fd;                /* Of the archive, once there is one. */
    char *id;
    int64_t size;
};

/* Lists a folder, with warnings on standard error, or opens an archive. *out needs upload_clear
 * even after a failure. */
bool upload_open(const char *path, int module, const struct pack_options *options,
                 struct upload *out, struct error *err);
/* Gives it its id and size. Past `limit` bytes (0: none), the error names the biggest paths. */
bool upload_pack(struct upload *upload, int64_t limit, bool quiet, struct error *err);
/* Unless the server has it. */
bool upload_send(struct cli *cli, const struct upload *upload, struct error *err);
void upload_clear(struct upload *upload);
