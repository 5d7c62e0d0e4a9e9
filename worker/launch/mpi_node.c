/* What every rank does for MPI: its proxy, and the MPI processes under that. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/mpi.h"

#define LINK_VARIABLE "JOBSUBMIT_MPI_LINK"
/* Longer than rank 0 waits for the last of the others. */
#define PROXY_COMMAND_TIMEOUT (10 * MINUTE)

void mpi_report(int link, int process, int status) {
    OWNED(drop_memory) char *report = xasprintf("%d %d", process, status);
    link_send_line(link, report);
}

/* The entrypoint never passes through mpiexec, which would split it at a ":" and apply rank 0's
 * folder to it. */
static void describe_process(char **entrypoint) {
    OWNED(drop_memory) char *folder = path_absolute(".");
    OWNED(drop_memory) char *self = program_beside("jobsubmit-launch");
    OWNED(buffer_clear) struct buffer line = {0};
    buffer_add_text(&line, "cd ");
    text_add_shell_word(&line, folder);
    buffer_add_text(&line, " && exec ");
    text_add_shell_word(&line, self);
    buffer_add_text(&line, " mpi-process");
    for (char **word = entrypoint; *word; word++) {
        buffer_add_byte(&line, ' ');
        text_add_shell_word(&line, *word);
    }
    setenv(MPI_PROCESS_VARIABLE, line.data, 1);
}

static void export_link(int link) {
    OWNED(drop_memory) char *number = xasprintf("%d", link);
    fcntl(link, F_SETFD, 0);
    setenv(LINK_VARIABLE, number, 1);
}

bool mpi_node_run(const struct mpich *mpich, int link, char **entrypoint, struct error *err) {
    OWNED(buffer_clear) struct buffer arguments = {0};
    if (!link_read_line(link, PROXY_COMMAND_TIMEOUT, &arguments) || !arguments.size)
        return fail(err, ERROR_UNAVAILABLE, "Rank 0 did not start mpiexec; its log says why.");
    OWNED(strings_clear) struct strings words = {0};
    strings_add(&words, mpich->proxy);
    strings_split(&words, text_trim(arguments.data), ' ');
    describe_process(entrypoint);
    export_link(link);
    pid_t proxy;
    if (!mpich_start(words.items, STDOUT_FILENO, &proxy, err))
        return false;
    /* Rank 0 decides the job's status, since its log has the output that explains it. */
    int status = process_wait(proxy);
    if (status != 0)
        mpi_report(link, MPI_REPORT_OF_PROXY, status);
    return true;
}

static void copy_variable(const char *from, const char *to, bool overwrite) {
    const char *value = getenv(from);
    if (value)
        setenv(to, value, overwrite);
}

static int number_in(const char *variable) {
    int64_t number;
    const char *text = getenv(variable);
    return text && text_to_integer(text, &number) ? (int)number : -1;
}

static void fit_variables(const struct rank *rank) {
    /* The gang's own count nodes, and here there may be several processes on each. */
    copy_variable("PMI_RANK", "RANK", true);
    copy_variable("PMI_SIZE", "WORLD_SIZE", true);
    copy_variable("MPI_LOCALRANKID", "LOCAL_RANK", true);
    /* Over TCP, MPICH is to use the addresses at which the ranks are known to reach each other. */
    setenv("MPIR_CVAR_CH3_INTERFACE_HOSTNAME", rank->hosts.items[rank->number], 1);
    copy_variable("GLOO_SOCKET_IFNAME", "FI_TCP_IFACE", false);
    copy_variable("GLOO_SOCKET_IFNAME", "FI_SOCKETS_IFACE", false);
    /* UCX would try every interface, Docker's bridge too; but its list would shut out RDMA. */
    if (!file_exists("/dev/infiniband"))
        copy_variable("GLOO_SOCKET_IFNAME", "UCX_NET_DEVICES", false);
    unsetenv(MPI_PROCESS_VARIABLE);
    unsetenv(LINK_VARIABLE);
}

bool launch_mpi_process(const struct rank *rank, char **entrypoint, int *status,
                        struct error *err) {
    int link = number_in(LINK_VARIABLE);
    if (fcntl(link, F_SETFD, FD_CLOEXEC) != 0)
        return fail(err, ERROR_INVALID, "Only the launcher mpi can start an MPI process.");
    fit_variables(rank);
    mpich_block_sigterm();
    if (!process_run(&(struct command){.argv = entrypoint}, status, err)) {
        fprintf(stderr, "%s\n", err->message);
        *status = 127;
    }
    if (*status != 0)
        mpi_report(link, number_in("PMI_RANK"), *status);
    return true;
}
