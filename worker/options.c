#include "worker/options.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "job/inventory.h"

static const struct flag *const tables[] = {worker_setup_flags, worker_flags, NULL};

static const struct usage usage = {
    .name = "jobsubmit-worker",
    .synopsis = "--server URL[,URL] --token-file FILE --dir DIR [flags]",
    .summary = "Offers this machine to a jobsubmit service, and runs the jobs that it is given. "
               "Stopping it leaves them running; started again, it takes them back.",
    .tables = tables,
    .examples = "jobsubmit-worker --server https://jobs.example.org --token-file token --dir node\n"
                "sudo jobsubmit-worker --config /etc/jobsubmit/worker.yaml --run-as jobs\n"
                "jobsubmit-worker --config worker.yaml --cpus 8 --label zone=a"};

static void split_servers(struct strings *servers) {
    OWNED(drop_memory) char *joined = strings_join(servers, ",");
    OWNED(strings_clear) struct strings pieces = {0};
    strings_split(&pieces, joined, ',');
    strings_clear(servers);
    for (size_t i = 0; i < pieces.count; i++) {
        const char *url = text_trim(pieces.items[i]);
        if (*url)
            strings_add(servers, url);
    }
}

bool options_parse(int argc, char **argv, struct worker_options *out, struct error *err) {
    *out = worker_defaults;
    if (!flags_parse(&usage, argc, argv, out, NULL, err))
        return false;
    split_servers(&out->servers);
    if (out->servers.count == 0)
        return fail(err, ERROR_INVALID, "Name the service with --server URL.");
    if (out->gpus < NOT_GIVEN || out->gpus > MAX_NODE_GPUS)
        return fail(err, ERROR_INVALID, "--gpus must be from 0 to %d.", MAX_NODE_GPUS);
    if (out->memory > 0 && out->memory < MIB)
        return fail(err, ERROR_INVALID, "--memory needs a unit, as in 64GiB.");
    for (size_t i = 0; i < out->pass_env.count; i++)
        if (strchr(out->pass_env.items[i], '='))
            return fail(err, ERROR_INVALID,
                        "--pass-env takes a name alone; set the value in the worker's own "
                        "environment.");
    return true;
}
