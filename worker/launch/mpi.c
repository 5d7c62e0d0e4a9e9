/* The launcher "mpi": the entrypoint as one MPICH program over the job's nodes. See mpi.h. */
#include "launch/mpi.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"

/* Rank 0 is a node like the others too, in a child at the far end of links[0]. */
static bool start_own_node(const struct mpich *mpich, char **entrypoint, int *link,
                           struct error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "Cannot start MPICH's proxy");
    OWNED(drop_fd) int its_end = ends[1];
    *link = ends[0];
    pid_t child = fork();
    if (child != 0)
        return child > 0 || fail_errno(err, "Cannot start MPICH's proxy");
    drop_fd(link);
    if (!mpi_node_run(mpich, its_end, entrypoint, err)) {
        fprintf(stderr, "%s\n", err->message);
        mpi_report(its_end, MPI_REPORT_OF_PROXY, 1);
    }
    _exit(0);
}

static bool run_head(const struct mpich *mpich, const struct rank *rank, char **entrypoint,
                     int *status, struct error *err) {
    OWNED(drop_memory) int *links = xcalloc(rank->hosts.count, sizeof *links);
    for (size_t i = 0; i < rank->hosts.count; i++)
        links[i] = -1;
    return start_own_node(mpich, entrypoint, &links[0], err) && link_accept_all(rank, links, err) &&
           mpi_head_run(mpich, rank, links, status, err);
}

bool launch_mpi(const struct rank *rank, char **entrypoint, int *status, struct error *err) {
    OWNED(mpich_clear) struct mpich mpich = {0};
    if (!mpich_find(&mpich, err))
        return false;
    if (rank->number == 0)
        return run_head(&mpich, rank, entrypoint, status, err);
    fputs("The output of all MPI processes is in the log of rank 0.\n", stderr);
    OWNED(drop_fd) int link = -1;
    *status = 0;
    return link_connect(rank, &link, err) && mpi_node_run(&mpich, link, entrypoint, err);
}
