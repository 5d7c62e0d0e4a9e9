/* Rank 0's mpiexec: its command line, its output, and the status that the job ends with. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/mpi.h"

#define PROXY_COMMAND_PREFIX "HYDRA_LAUNCH: "
#define END_OF_PROXY_COMMANDS "HYDRA_LAUNCH_END"
#define PROXY_COMMAND_TIMEOUT MINUTE
/* After a failure mpiexec has this long to pass on the last output and end. It would wait for ever
 * for a proxy that never called, or with processes that wait for one that failed before MPI_Init.
 */
#define FAILURE_TIMEOUT (3 * SECOND)
/* A report may reach us a little after mpiexec has heard of the same failure. */
#define REPORT_DELAY 200

struct failure {
    size_t rank;
    int process, status; /* The status is 0 while there is none. */
};

/* mpiexec gives one proxy to all hosts of one name, so a second worker on a machine gets another.
 */
static char *list_hosts(const struct rank *rank, int processes) {
    OWNED(strings_clear) struct strings hosts = {0};
    for (size_t i = 0; i < rank->hosts.count; i++) {
        OWNED(drop_memory) char *host = xasprintf("%s:%d", rank->hosts.items[i], processes);
        if (strings_contain(&hosts, host) || strchr(rank->hosts.items[i], ':'))
            strings_addf(&hosts, "127.127.%zu.%zu:%d", i / 256, i % 256, processes);
        else
            strings_add(&hosts, host);
    }
    return strings_join(&hosts, ",");
}

static bool start_mpiexec(const struct mpich *mpich, const struct rank *rank, int *output,
                          pid_t *pid, struct error *err) {
    int per_node = rank->gpus ? rank->gpus : 1;
    OWNED(drop_memory) char *hosts = list_hosts(rank, per_node);
    OWNED(drop_memory) char *total = xasprintf("%zu", rank->hosts.count * per_node);
    char script[] = "eval \"$" MPI_PROCESS_VARIABLE "\"";
    /* With -genvnone, each process has its own node's variables, and no secret is sent. */
    char *argv[] = {mpich->mpiexec, "-launcher", "manual",     "-rmk",
                    "user",         "-genvnone", "-localhost", rank->hosts.items[0],
                    "-hosts",       hosts,       "-n",         total,
                    "-wdir",        "/",         "/bin/sh",    "-c",
                    script,         NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "Cannot run mpiexec");
    OWNED(drop_fd) int its_end = ends[1];
    *output = ends[0];
    return mpich_start(argv, its_end, pid, err);
}

/* The proxy's flags differ between versions of MPICH, so they are passed on unread. Its path is
 * dropped, since each node has its own. */
static bool send_proxy_commands(const struct rank *rank, int output, const int *links,
                                struct error *err) {
    for (size_t next = 0;;) {
        OWNED(buffer_clear) struct buffer line = {0};
        if (!link_read_line(output, PROXY_COMMAND_TIMEOUT, &line))
            return fail(err, ERROR_INTERNAL, "mpiexec did not say how to start rank %zu.", next);
        if (next == rank->hosts.count &&
            text_starts_with(buffer_text(&line), END_OF_PROXY_COMMANDS))
            return true;
        const char *arguments = strstr(buffer_text(&line), " --");
        if (next < rank->hosts.count && arguments &&
            text_starts_with(line.data, PROXY_COMMAND_PREFIX))
            link_send_line(links[next++], arguments + 1);
        else
            fprintf(stderr, "%s\n", buffer_text(&line));
    }
}

/* False at the end of the output. */
static bool relay(int output) {
    char block[64 * KIB];
    ssize_t size = TEMP_FAILURE_RETRY(read(output, block, sizeof block));
    if (size > 0)
        write_all(STDOUT_FILENO, block, (size_t)size);
    return size > 0;
}

static void take_reports(struct pollfd *links, size_t count, struct failure *first) {
    for (size_t i = 0; i < count; i++) {
        OWNED(buffer_clear) struct buffer report = {0};
        if (!links[i].revents)
            continue;
        if (!link_read_line(links[i].fd, SECOND, &report)) {
            links[i].fd = -1;
        } else if (!first->status) {
            char *rest;
            first->rank = i;
            first->process = (int)strtol(buffer_text(&report), &rest, 10);
            first->status = (int)strtol(rest, NULL, 10);
        }
    }
}

static int supervise(pid_t mpiexec, int output, const int *links, size_t count,
                     struct failure *first) {
    OWNED(drop_memory) struct pollfd *watched = xcalloc(count + 1, sizeof *watched);
    for (size_t i = 0; i <= count; i++)
        watched[i] = (struct pollfd){.fd = i < count ? links[i] : output, .events = POLLIN};
    for (int64_t deadline = 0;;) {
        poll(watched, count + 1, deadline ? (int)max_i64(deadline - clock_monotonic(), 0) : -1);
        take_reports(watched, count, first);
        if (watched[count].revents && !relay(output))
            break;
        if (first->status && !deadline)
            deadline = clock_monotonic() + FAILURE_TIMEOUT;
        if (deadline && clock_monotonic() >= deadline) {
            kill(mpiexec, SIGKILL); /* The proxies then kill their processes. */
            break;
        }
    }
    int status = process_wait(mpiexec);
    while (status != 0 && !first->status && poll(watched, count, REPORT_DELAY) > 0)
        take_reports(watched, count, first);
    /* Proxies fail when mpiexec gives up, as it does for MPI_Abort, and then its status counts. */
    if (first->process == MPI_REPORT_OF_PROXY && status != 128 + SIGKILL)
        *first = (struct failure){0};
    return first->status ? first->status : status;
}

/* It complains when mpiexec goes, and the log's last line should be the cause instead. */
static void await_own_proxy(int link) {
    OWNED(buffer_clear) struct buffer ignored = {0};
    while (link_read_line(link, SECOND, &ignored))
        buffer_truncate(&ignored, 0);
}

static void explain(const struct rank *rank, const struct failure *first, int status) {
    const char *host = rank->hosts.items[first->rank];
    if (!first->status)
        fprintf(stderr,
                "mpiexec ended the program with status %d: a process called MPI_Abort, met an "
                "error in MPI, or left without MPI_Finalize.\n",
                status);
    else if (first->process == MPI_REPORT_OF_PROXY)
        fprintf(stderr,
                "MPICH's proxy on rank %zu (%s) exited with %d; that rank's log says why.\n",
                first->rank, host, first->status);
    else
        fprintf(stderr, "MPI process %d, on rank %zu (%s), failed first, with status %d.\n",
                first->process, first->rank, host, first->status);
}

bool mpi_head_run(const struct mpich *mpich, const struct rank *rank, const int *links, int *status,
                  struct error *err) {
    OWNED(drop_fd) int output = -1;
    pid_t mpiexec;
    if (!start_mpiexec(mpich, rank, &output, &mpiexec, err))
        return false;
    if (!send_proxy_commands(rank, output, links, err)) {
        kill(mpiexec, SIGKILL);
        process_wait(mpiexec);
        return false;
    }
    struct failure first = {0};
    *status = supervise(mpiexec, output, links, rank->hosts.count, &first);
    if (*status != 0) {
        await_own_proxy(links[0]);
        explain(rank, &first, *status);
    }
    return true;
}
