/* The private PostgreSQL of `up`: the system's own programs, on a cluster in DIR/postgres that
 * listens only on a Unix socket in that folder, which nobody else can enter. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/string_list.h"

struct postgres {
    char *bin, *data;
    const char *user; /* The account that runs it, since it refuses root; NULL for our own. */
    struct strings argv, envp;
    int data_fd;
    char *url; /* Valid for as long as this process lives. */
};

/* Finds the programs (in `bin`, if that is not NULL) and makes the cluster if there is none. *out
 * needs postgres_clear even after a failure. */
bool postgres_prepare(const char *dir, const char *bin, struct postgres *out, struct error *err);
bool postgres_is_ready(const struct postgres *postgres, pid_t pid);
void postgres_clear(struct postgres *postgres);
