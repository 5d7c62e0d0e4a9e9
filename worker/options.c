#include "worker/options.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "job/inventory.h"

#define AT(field) offsetof(struct options, field)

static const struct flag flags[] = {
    {"server", 0, FLAG_LIST, AT(servers), "URL[,URL]", "The servers; one is used at a time."},
    {"token-file", 0, FLAG_TEXT, AT(token_file), "FILE", "A token of role worker or admin."},
    {"ca-file", 0, FLAG_TEXT, AT(ca_file), "FILE", "Trust these certificates for https."},
    {"dir", 0, FLAG_TEXT, AT(dir), "DIR", "Keep the node's identity, runs and caches here."},
    {"name", 0, FLAG_TEXT, AT(name), "NAME", "The node's name; default: the host's."},
    {"address", 0, FLAG_TEXT, AT(address), "HOST", "The node's address, as others reach it."},
    {"cpus", 0, FLAG_AMOUNT, AT(cpus), "N", "Offer so many CPUs; default: all that it may use."},
    {"gpus", 0, FLAG_INTEGER, AT(gpus), "N",
     "Offer only the first N GPUs; where none is found, declare N."},
    {"memory", 0, FLAG_SIZE, AT(memory), "SIZE", "Offer so much memory; default: all."},
    {"resource", 0, FLAG_LIST, AT(resources), "NAME=N", "Offer a custom resource."},
    {"label", 0, FLAG_LIST, AT(labels), "KEY=VALUE", "A label, for node_selector."},
    {"run-as", 0, FLAG_TEXT, AT(run_as), "USER",
     "The account for jobs whose token names none. Root must give it."},
    {"pass-env", 0, FLAG_LIST, AT(pass_env), "NAME",
     "Pass this variable on to jobs too; NAME* passes all that begin so."},
    {"checkpoint-root", 0, FLAG_TEXT, AT(checkpoint_root), "DIR",
     "Keep checkpoint folders here; shared storage lets them survive the node."},
    {"package-cache-size", 0, FLAG_SIZE, AT(package_cache_size), "SIZE",
     "Keep so much code for each account; default 10GiB."},
    {"environment-cache-size", 0, FLAG_SIZE, AT(environment_cache_size), "SIZE",
     "Keep so much of environments for each account; default 50GiB."},
    {"min-free-disk", 0, FLAG_SIZE, AT(min_free_disk), "SIZE",
     "Take no work with less room than this; default 1GiB, or 5% of a small disk."},
    {"cgroup", 0, FLAG_TEXT, AT(cgroup), "DIR",
     "A cgroup v2 folder for jobs, or none; default: the worker's own, if delegated."},
    {"leave-when-idle", 0, FLAG_DURATION, AT(leave_when_idle), "DURATION",
     "Exit after so long without a job."},
    {"drain-after", 0, FLAG_DURATION, AT(drain_after), "DURATION",
     "So long after the start, take no more work, and exit after the last job."},
    {"config", 0, FLAG_CONFIG, 0, "FILE", "Read flags from a YAML mapping."},
    {0},
};

static const struct flag *const tables[] = {flags, NULL};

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

bool options_parse(int argc, char **argv, struct options *out, struct error *err) {
    *out = (struct options){.cpus = NOT_GIVEN,
                            .gpus = NOT_GIVEN,
                            .memory = NOT_GIVEN,
                            .min_free_disk = NOT_GIVEN,
                            .package_cache_size = 10 * GIB,
                            .environment_cache_size = 50 * GIB};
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

void options_clear(struct options *options) {
    strings_clear(&options->servers);
    strings_clear(&options->resources);
    strings_clear(&options->labels);
    strings_clear(&options->pass_env);
}
