/* The three programs of `up`, with their arguments, started in order. */
#pragma once

#include "cli/cli.h"
#include "cli/up/postgres.h"
#include "cli/up/supervisor.h"

struct local_service {
    struct supervisor supervisor;
    struct postgres postgres;
    struct endpoint endpoint;
};

/* Returns once jobs can be submitted and run, with the endpoint's file in `dir`. It needs
 * local_service_stop even after a failure. */
bool local_service_start(struct local_service *service, const char *dir, const struct cli *cli,
                         struct error *err);
void local_service_stop(struct local_service *service);
