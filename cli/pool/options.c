#include "cli/pool/options.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/pool/demand.h"
#include "job/spec.h"

/* A node's name has room for this much, a dash and Slurm's job id. */
#define LONGEST_NAME 48
#define MOST_WORKERS 10000
#define MOST_CPUS 8192

#define AT(member) OPTION(pool.member)

const struct flag pool_flags[] = {
    {"max-workers", 0, FLAG_INTEGER, AT(max_workers), "N",
     "The most Slurm jobs at a time, pending ones included (required)."},
    {"worker-token-file", 0, FLAG_TEXT, AT(worker_token_file), "FILE",
     "A token of role worker, where Slurm's nodes can read it (required)."},
    {"cpus", 0, FLAG_INTEGER, AT(cpus), "N", "The CPUs of each worker (required)."},
    {"gpus", 0, FLAG_INTEGER, AT(gpus), "N", "The GPUs of each worker."},
    {"memory", 0, FLAG_SIZE, AT(memory), "SIZE", "The memory of each; default: Slurm's choice."},
    {"resource", 0, FLAG_LIST, AT(resources), "NAME=N", "A custom resource that each offers."},
    {"label", 0, FLAG_LIST, AT(labels), "KEY=VALUE", "A label of each, beside pool=NAME."},
    {"time", 0, FLAG_DURATION, AT(time), "DURATION", "The length of an allocation; default 4h."},
    {"drain-after", 0, FLAG_DURATION, AT(drain_after), "DURATION",
     "A worker takes no new job after this long; default: half of --time."},
    {"leave-when-idle", 0, FLAG_DURATION, AT(leave_when_idle), "DURATION",
     "A worker leaves after this long without a job; default 5m."},
    {"partition", 0, FLAG_TEXT, AT(partition), "NAME", "Slurm's partition."},
    {"sbatch", 0, FLAG_LIST, AT(sbatch_flags), "FLAG",
     "A further flag of sbatch: --sbatch=--qos=low"},
    {"prologue", 0, FLAG_LIST, AT(prologue), "LINE", "A line of bash that runs before the worker."},
    {"worker-flag", 0, FLAG_LIST, AT(worker_flags), "FLAG",
     "A further flag of the worker: --worker-flag=--pass-env=NCCL_*"},
    {"worker-program", 0, FLAG_TEXT, AT(worker_program), "PATH",
     "jobsubmit-worker on Slurm's nodes; default: the one beside this program."},
    {"server", 0, FLAG_TEXT, AT(server), "URL",
     "The server as Slurm's nodes reach it; default: as the pool does."},
    {"name", 0, FLAG_TEXT, AT(name), "NAME", "Tells your pools apart; default slurm."},
    {"dir", 0, FLAG_TEXT, AT(dir), "DIR",
     "For workers' logs and jobs' checkpoints, on storage that Slurm's nodes share."},
    {"join-timeout", 0, FLAG_DURATION, AT(join_timeout), "DURATION",
     "Cancel a worker that runs this long without joining; default 5m."},
    {"interval", 0, FLAG_DURATION, AT(interval), "DURATION",
     "Between looks at the demand and at Slurm; default 10s."},
    {"dry-run", 0, FLAG_SWITCH, AT(dry_run), NULL, "Print the sbatch command and its script."},
    {"config", 0, FLAG_CONFIG, 0, "FILE", "A YAML mapping of these flags; flags win."},
    {0},
};

const struct pool_options pool_defaults = {.name = "slurm",
                                           .time = 4 * HOUR,
                                           .drain_after = -1,
                                           .leave_when_idle = 5 * MINUTE,
                                           .join_timeout = 5 * MINUTE,
                                           .interval = 10 * SECOND};

static bool check_amounts(const struct pool_options *options, struct error *err) {
    if (options->max_workers < 1 || options->max_workers > MOST_WORKERS)
        return fail_usage(err, "Give --max-workers, from 1 to %d.", MOST_WORKERS);
    if (options->cpus < 1 || options->cpus > MOST_CPUS)
        return fail_usage(err, "Give the --cpus of each worker, from 1 to %d.", MOST_CPUS);
    if (options->gpus < 0 || options->gpus > MAX_NODE_GPUS)
        return fail_usage(err, "--gpus must be from 0 to %d.", MAX_NODE_GPUS);
    if (options->memory > 0 && options->memory < MIB)
        return fail_usage(err, "--memory needs a unit, as in 64GiB.");
    return true;
}

static bool check_durations(const struct pool_options *options, struct error *err) {
    if (options->time < MINUTE)
        return fail_usage(err, "--time must be at least 1m. A bare number is seconds; try 4h.");
    if (!options->drain_after || options->drain_after >= options->time)
        return fail_usage(err, "--drain-after must be above 0 and shorter than --time (%s).",
                          format_duration(options->time).text);
    if (!options->leave_when_idle || !options->join_timeout || !options->interval)
        return fail_usage(err, "--leave-when-idle, --join-timeout and --interval must be above 0.");
    return true;
}

/* Otherwise the workers would not be what the pool believes that it starts. */
static bool check_worker_flags(const struct strings *flags, struct error *err) {
    static const char *const ours[] = {"name",   "cpus",        "gpus",
                                       "memory", "label",       "resource",
                                       "server", "drain-after", "leave-when-idle"};
    for (size_t i = 0; i < flags->count; i++) {
        OWNED(drop_memory) char *flag = xstrndup(flags->items[i], strcspn(flags->items[i], "="));
        for (size_t j = 0; j < COUNT_OF(ours); j++)
            if (text_starts_with(flag, "--") && text_equal(flag + 2, ours[j]))
                return fail_usage(err, "Give %s to the pool itself, not in --worker-flag.", flag);
    }
    return true;
}

bool pool_options_complete(struct pool_options *options, struct error *err) {
    if (options->drain_after < 0)
        options->drain_after = options->time / 2;
    if (!name_is_valid(options->name) || strlen(options->name) > LONGEST_NAME)
        return fail_usage(err, "--name takes up to %d letters, digits and dashes.", LONGEST_NAME);
    if (!check_amounts(options, err) || !check_durations(options, err) ||
        !check_worker_flags(&options->worker_flags, err))
        return false;
    return options->worker_token_file ||
           fail_usage(err, "Give --worker-token-file. To make one: `(umask 077; jobsubmit token "
                           "create --role worker --owner slurm > worker.token)`");
}

static bool add_pairs(json_t *object, const char *flag, const struct strings *pairs,
                      struct error *err) {
    for (size_t i = 0; i < pairs->count; i++) {
        const char *pair = pairs->items[i], *equals = strchr(pair, '=');
        if (!equals || equals == pair || !text_is_utf8(pair, strlen(pair)))
            return fail_usage(err, "--%s takes NAME=VALUE, not \"%s\".", flag, pair);
        OWNED(drop_memory) char *key = xstrndup(pair, (size_t)(equals - pair));
        if (json_object_get(object, key))
            return fail_usage(err, "--%s sets \"%s\", which is set already.", flag, key);
        json_object_set_new(object, key, json_string(equals + 1));
    }
    return true;
}

bool pool_options_inventory(const struct pool_options *options, struct inventory *out,
                            struct error *err) {
    OWNED(drop_json) json_t *labels = json_pack("{s:s, s:n}", "pool", options->name, "name");
    OWNED(drop_json) json_t *custom = json_object();
    if (!add_pairs(labels, "label", &options->labels, err) ||
        !add_pairs(custom, "resource", &options->resources, err))
        return false;
    *out = (struct inventory){.cpus = options->cpus * WHOLE,
                              .memory = options->memory ? options->memory : UNKNOWN_MEMORY,
                              .gpus = xcalloc((size_t)options->gpus, sizeof *out->gpus),
                              .gpu_count = (size_t)options->gpus};
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value) {
        *APPEND(out->labels, out->label_count) =
            (struct label){xstrdup(key), xstrdup(json_string_value(value))};
    }
    json_object_foreach (custom, key, value) {
        struct named_amount *resource = APPEND(out->custom.items, out->custom.count);
        resource->name = xstrdup(key);
        if (!parse_amount(json_string_value(value), &resource->amount, err)) {
            err->code = CODE_USAGE;
            return fail_prefix(err, "--resource %s: ", key);
        }
    }
    return true;
}
