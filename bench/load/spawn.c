/* bench-spawn COUNT PROGRAM [WORD...]: the median seconds from its spawn to its exit. */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire.h"

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: bench-spawn COUNT PROGRAM [WORD...]");
    size_t count = strtoul(argv[1], NULL, 10);
    OWNED(drop_memory) double *times = xcalloc(count, sizeof *times);
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    for (size_t i = 0; i < count; i++) {
        pid_t pid;
        int status;
        double start = seconds_now();
        if (posix_spawn(&pid, argv[2], &quiet, NULL, argv + 2, environ) != 0 ||
            waitpid(pid, &status, 0) < 0 || status != 0)
            errx(1, "%s failed", argv[2]);
        times[i] = seconds_now() - start;
    }
    posix_spawn_file_actions_destroy(&quiet);
    printf("%f\n", quantile(times, count, 0.5));
    return 0;
}
