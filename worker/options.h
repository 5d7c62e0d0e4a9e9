/* The worker's command line. */
#pragma once

#include "base/flags.h"

#define NOT_GIVEN (-1)

struct options {
    struct strings servers; /* One URL each, once parsed. */
    const char *token_file, *ca_file, *dir, *name, *address, *run_as, *checkpoint_root, *cgroup;
    int64_t cpus, gpus, memory, min_free_disk; /* Or NOT_GIVEN. */
    int64_t package_cache_size, environment_cache_size;
    int64_t leave_when_idle, drain_after; /* 0: never. */
    struct strings resources, labels, pass_env;
};

bool options_parse(int argc, char **argv, struct options *out, struct error *err);
void options_clear(struct options *options);
