/* Finding and starting the MPICH of the job's environment. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"
#include "launch/mpi.h"

#define PROXY "hydra_pmi_proxy"
#define REMEDY                                                                                     \
    "Add `mpich` to the job's conda environment, or put MPICH's mpiexec first on its PATH."

/* Under another MPI's mpiexec, every process would believe that it is alone. */
static bool check_kind(char *mpiexec, struct error *err) {
    OWNED(buffer_clear) struct buffer output = {0};
    struct command command = {.argv = (char *[]){mpiexec, "--version", NULL}, .timeout = MINUTE};
    int status;
    if (!process_capture(&command, true, &output, &status, err))
        return false;
    const char *version = buffer_text(&output);
    if (strstr(version, "HYDRA"))
        return true;
    if (strstr(version, "Open MPI") || strstr(version, "open-mpi"))
        return fail(err, ERROR_UNPROCESSABLE,
                    "The launcher mpi needs MPICH, and %s is Open MPI's. " REMEDY, mpiexec);
    return fail(err, ERROR_UNPROCESSABLE,
                "The launcher mpi needs MPICH, and `%s --version` says \"%.*s\". " REMEDY, mpiexec,
                (int)min_i64((int64_t)strcspn(version, "\n"), 200), version);
}

bool mpich_find(struct mpich *mpich, struct error *err) {
    mpich->mpiexec = program_find("mpiexec", NULL);
    if (!mpich->mpiexec)
        return fail(err, ERROR_NOT_FOUND,
                    "The launcher mpi needs MPICH, and the job has no mpiexec. " REMEDY);
    if (!check_kind(mpich->mpiexec, err))
        return false;
    OWNED(drop_memory) char *real = realpath(mpich->mpiexec, NULL);
    OWNED(drop_memory) char *folder = path_parent(real ? real : mpich->mpiexec);
    mpich->proxy = program_find(PROXY, folder);
    if (!mpich->proxy)
        mpich->proxy = program_find(PROXY, NULL);
    return mpich->proxy || fail(err, ERROR_NOT_FOUND,
                                "MPICH's " PROXY " is neither in %s nor on the PATH.", folder);
}

void mpich_clear(struct mpich *mpich) {
    free(mpich->mpiexec);
    free(mpich->proxy);
}

void mpich_block_sigterm(void) {
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
}

bool mpich_start(char **argv, int stdout_fd, pid_t *pid, struct error *err) {
    mpich_block_sigterm();
    *pid = fork();
    if (*pid != 0)
        return *pid > 0 || fail_errno(err, "Cannot run %s", argv[0]);
    dup2(stdout_fd, STDOUT_FILENO);
    execv(argv[0], argv);
    perror(argv[0]);
    _exit(127);
}
