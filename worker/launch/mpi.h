/* The parts of the launcher "mpi".
 *
 * Rank 0 runs MPICH's mpiexec, which, told to launch "manually", prints the command line of a proxy
 * for each node where it would have used ssh. Each rank has a link to rank 0, gets its proxy's
 * arguments over it, and starts the proxy in its own folder and environment. The proxies start the
 * MPI processes, each under `jobsubmit-launch mpi-process`, which reports a failure over the link:
 * mpiexec's own status mixes the first failure with those of the processes that it then killed. */
#pragma once

#include <sys/types.h>

#include "launch/link.h"

/* Holds the shell line that starts an MPI process on this node. */
#define MPI_PROCESS_VARIABLE "JOBSUBMIT_MPI_PROCESS"
/* A report on a link is a line with a process's number, or this, and its exit status. */
#define MPI_REPORT_OF_PROXY (-1)

struct mpich {
    char *mpiexec, *proxy;
};

/* mpich.c */
bool mpich_find(struct mpich *mpich, struct error *err);
void mpich_clear(struct mpich *mpich);
/* When a job is stopped, the MPI processes get SIGTERM themselves and are owed their stop_grace, so
 * their ancestors must outlive it. */
void mpich_block_sigterm(void);
/* Starts one of its programs with SIGTERM blocked, here and there. */
bool mpich_start(char **argv, int stdout_fd, pid_t *pid, struct error *err);

/* mpi_node.c: runs this node's proxy to its end. */
bool mpi_node_run(const struct mpich *mpich, int link, char **entrypoint, struct error *err);
void mpi_report(int link, int process, int status);

/* mpi_head.c: runs mpiexec to its end, given a link to every rank. */
bool mpi_head_run(const struct mpich *mpich, const struct rank *rank, const int *links, int *status,
                  struct error *err);
