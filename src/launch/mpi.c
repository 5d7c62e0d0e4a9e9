/* The launcher "mpi". */
#include "base/process.h"
#include "launch/launcher.h"

bool launch_mpi(const struct rank *rank, char **entrypoint, int *status, struct error *err) {
    if (rank->hosts.count > 1)
        return fail(err, ERROR_UNPROCESSABLE, "The launcher mpi runs on one node only.");
    OWNED(strings_clear) struct strings words = {0};
    strings_add(&words, "mpiexec");
    strings_add(&words, "-n");
    strings_addf(&words, "%d", rank->gpus ? rank->gpus : 1);
    for (char **word = entrypoint; *word; word++)
        strings_add(&words, *word);
    return process_run(&(struct command){.argv = words.items}, status, err);
}
