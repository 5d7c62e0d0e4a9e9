/* The private PostgreSQL of `up`: the system's own programs, on a cluster in DIR/postgres that
 * listens only on a Unix socket in that folder, which nobody else can enter. */
#pragma once

#include "cli/up/supervisor.h"

struct postgres_address {
    int data_fd;
    char *url; /* Valid for as long as this process has `data_fd`. */
};

struct postgres {
    char *bin, *data;
    const char *user; /* The account that runs it, since it refuses root; NULL for our own. */
    struct strings envp;
    struct postgres_address address;
};

/* Finds the programs (in `bin`, if that is not NULL), makes the cluster in the supervisor's
 * DIR/name if there is none, and starts it. *out needs postgres_clear even after a failure. */
bool postgres_start(struct supervisor *supervisor, const char *name, const char *bin,
                    struct postgres *out, struct error *err);
void postgres_clear(struct postgres *postgres);

/* Of the cluster in that folder, whoever runs it. */
bool postgres_address_of(const char *data, struct postgres_address *out, struct error *err);
void postgres_address_clear(struct postgres_address *address);
/* Ours, without PGHOST, PGOPTIONS and their kin, which are meant for the user's other databases. */
struct strings postgres_environment(void);
