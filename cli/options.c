/* Every flag of every command. */
#include "cli/options.h"

#define TEXT(name, letter, member, value, help)                                                    \
    { name, letter, FLAG_TEXT, OPTION(member), value, help }
#define LIST(name, letter, member, value, help)                                                    \
    { name, letter, FLAG_LIST, OPTION(member), value, help }
#define NUMBER(name, letter, member, value, help)                                                  \
    { name, letter, FLAG_INTEGER, OPTION(member), value, help }
#define SWITCH(name, letter, member, help)                                                         \
    { name, letter, FLAG_SWITCH, OPTION(member), NULL, help }

const struct flag json_flags[] = {
    SWITCH("json", 0, json, "Print the answer as JSON."),
    {0},
};

const struct flag connection_flags[] = {
    TEXT("url", 0, connection.url, "URL[,URL]",
         "The server. Default: $JOBSUBMIT_URL, else the one that `login` saved, else the local "
         "`up`."),
    TEXT("token-file", 0, connection.token_file, "FILE",
         "Your token. Default: $JOBSUBMIT_TOKEN, else the one saved for that server."),
    TEXT("ca-file", 0, connection.ca_file, "FILE",
         "The authority that signed the server's certificate. Default: $JOBSUBMIT_CA_FILE."),
    {0},
};

const struct flag login_flags[] = {
    TEXT("token-file", 0, connection.token_file, "FILE",
         "Your token. Default: $JOBSUBMIT_TOKEN, else it is asked for."),
    TEXT("ca-file", 0, connection.ca_file, "FILE",
         "The authority that signed the server's certificate."),
    {0},
};

const struct flag quiet_flags[] = {
    SWITCH("quiet", 'q', quiet,
           "Leave out notes and the setup log; warnings and failures still show."),
    {0},
};

const struct flag submit_flags[] = {
    TEXT("file", 'f', file, "FILE",
         "A job spec in YAML or JSON (- for standard input). Flags win over it."),
    TEXT("name", 'n', job.name, "NAME", "A name, which other commands take in place of the id."),
    SWITCH("dry-run", 0, dry_run,
           "List what would be sent and say whether the job could start; store nothing."),
    {0},
};

const struct flag environment_flags[] = {
    TEXT("working-dir", 'w', environment.working_dir, "PATH",
         "Send this folder or archive (or name an https URL); the job starts in a copy of it."),
    SWITCH("no-working-dir", 0, environment.no_working_dir,
           "Send nothing, though the command names a file that is here."),
    TEXT("subdir", 0, environment.subdir, "PATH", "Where in the working dir the job starts."),
    LIST("exclude", 0, environment.excludes, "GLOB",
         "Leave out these files too, beside what git ignores."),
    LIST("include", 0, environment.includes, "GLOB", "Send these files though they are ignored."),
    SWITCH("follow-links", 0, environment.follow_links,
           "Send the targets of links that leave the folder."),
    LIST("py-module", 0, environment.py_modules, "PATH",
         "Make this folder, Python file or wheel importable."),
    LIST("pip", 0, environment.pip, "FILE|PACKAGE",
         "Install a requirements file, or one requirement."),
    LIST("pip-option", 0, environment.pip_options, "OPTION",
         "Pass an option to the installer: --pip-option=--pre."),
    TEXT("conda", 0, environment.conda, "FILE|NAME",
         "Build an environment.yml, or use an environment that the nodes have."),
    SWITCH("project", 0, environment.project,
           "Install the working dir's pyproject.toml, honouring uv.lock."),
    TEXT("python", 0, environment.python, "VERSION", "The Python to use, such as 3.11."),
    SWITCH("system-packages", 0, environment.system_packages,
           "Let the environment see the node's own Python packages."),
    SWITCH("refresh", 0, environment.refresh,
           "Resolve versions again instead of reusing an earlier lock."),
    TEXT("setup-timeout", 0, environment.setup_timeout, "DURATION",
         "Fail if the environment takes longer to build."),
    LIST("env", 'e', environment.variables, "NAME=VALUE",
         "Set a variable; NAME alone passes yours."),
    LIST("env-file", 0, environment.variable_files, "FILE", "Set the variables of a .env file."),
    LIST("secret", 0, environment.secrets, "NAME",
         "Pass your variable NAME, hidden from replies and masked in logs."),
    SWITCH("expand-env", 0, environment.expand_variables,
           "Expand $NAME in the variables' values, on the node."),
    LIST("build-var", 0, environment.build_variables, "NAME",
         "Let installers see this variable or secret too."),
    {0},
};

const struct flag changeable_flags[] = {
    TEXT("cpus", 0, job.cpus, "N", "CPUs; a fraction or 0 will do."),
    TEXT("gpus", 0, job.gpus, "N", "Whole GPUs, or a fraction of one."),
    TEXT("memory", 0, job.memory, "SIZE", "Memory to reserve and enforce, such as 4GiB."),
    SWITCH("no-enforce-memory", 0, job.reserve_memory_only, "Only reserve that memory."),
    TEXT("gpu-model", 0, job.gpu_model, "TEXT", "Part of the GPU's name, such as A100."),
    TEXT("gpu-memory", 0, job.gpu_memory, "SIZE", "The least memory that each GPU must have."),
    LIST("resource", 0, job.resources, "NAME=N", "A custom resource."),
    LIST("node-selector", 0, job.selector, "KEY=VALUE",
         "Only nodes with this label; also KEY=A,B and KEY!=A. Every node has `name`."),
    TEXT("queue", 0, job.queue, "QUEUE", "The queue."),
    TEXT("priority", 0, job.priority, "N", "Higher goes first."),
    TEXT("time-limit", 't', job.time_limit, "DURATION",
         "Stop an attempt that runs longer, such as 2h."),
    TEXT("keep", 0, job.keep, "DURATION",
         "How long the job stays after its end; none: until deleted."),
    {0},
};

const struct flag sweep_flags[] = {
    LIST("sweep", 0, job.sweep, "NAME=A,B",
         "Run a trial for each value, which it gets as $NAME; repeat it for every combination. "
         "Write a comma in a value as \\,."),
    TEXT("count", 0, job.count, "N", "Run N trials, which differ only in $JOBSUBMIT_INDEX."),
    TEXT("parallel", 0, job.parallel, "N", "The most trials at a time."),
    {0},
};

const struct flag job_flags[] = {
    TEXT("nodes", 0, job.nodes, "N", "Start on N nodes together, with the resources on each."),
    TEXT("launcher", 0, job.launcher, "ray|mpi",
         "Run the command on a Ray cluster of the job's own, or as one MPI program."),
    LIST("after", 0, job.after, "JOB[:ON]",
         "Start after this job, and get its outputs. ON is success (the default), failure or any."),
    LIST("output", 0, job.outputs, "GLOB",
         "Keep these files of the working dir, beside those in $JOBSUBMIT_OUTPUT_DIR."),
    TEXT("webhook", 0, job.webhook, "URL",
         "Post the job's events there, signed with $JOBSUBMIT_WEBHOOK_SECRET if that is set."),
    LIST("webhook-event", 0, job.webhook_events, "TYPE",
         "An event to post. Default: job.finished and job.warning."),
    TEXT("queue-timeout", 0, job.queue_timeout, "DURATION", "Fail rather than wait longer."),
    TEXT("on-unschedulable", 0, job.on_unschedulable, "warn|fail",
         "What to do with a job that can never start."),
    TEXT("stop-grace", 0, job.stop_grace, "DURATION", "The time between SIGTERM and SIGKILL."),
    TEXT("retries", 0, job.retries, "N", "Further attempts after a failure."),
    TEXT("node-loss-retries", 0, job.node_loss_retries, "N",
         "Further attempts after losing the node."),
    TEXT("share-key", 0, job.share_key, "KEY", "Your jobs take turns by this key."),
    LIST("metadata", 0, job.metadata, "KEY=VALUE", "A tag to find the job by."),
    TEXT("idempotency-key", 0, idempotency_key, "KEY",
         "Repeating a submission with its key gives the same job. Default: a random one."),
    {0},
};

const struct flag log_flags[] = {
    SWITCH("follow", 'f', logs.follow, "Go on until the job ends, through its retries."),
    NUMBER("tail", 'n', logs.tail, "LINES", "Start so many lines before the end."),
    TEXT("stream", 0, logs.stream, "stdout|stderr|setup",
         "Only that stream; setup is the installers' output."),
    NUMBER("attempt", 0, logs.attempt, "N", "This attempt, from 1, and not the latest."),
    NUMBER("rank", 0, logs.rank, "N", "Of a job on several nodes, this rank. Default: 0."),
    {0},
};

const struct flag all_ranks_flags[] = {
    SWITCH("all-ranks", 0, logs.all_ranks, "Show every node's output, with its rank on each line."),
    {0},
};

const struct flag trial_flags[] = {
    TEXT("sort", 0, list.sort, "KEY",
         "Order a sweep's trials by this key of their results; -KEY puts the greatest first."),
    TEXT("state", 's', list.state, "STATE[,STATE]", "Only the trials in these states."),
    NUMBER("limit", 'n', list.limit, "N", "The first N trials. Default: 30."),
    SWITCH("all", 'a', list.all, "All the trials."),
    {0},
};

const struct flag download_flags[] = {
    TEXT("dir", 'o', download.dir, "DIR", "Where the files go. Default: outputs-ID."),
    SWITCH("list", 'l', download.list, "Only list them."),
    SWITCH("force", 0, download.force, "Replace files that are there and differ."),
    SWITCH("quiet", 'q', quiet, "Show no progress and no summary."),
    {0},
};

const struct flag wait_flags[] = {
    TEXT("timeout", 0, timeout, "DURATION",
         "Give up after this long, with status 124. The job goes on."),
    {0},
};

const struct flag list_flags[] = {
    TEXT("state", 's', list.state, "STATE[,STATE]",
         "queued, preparing, running, stopping, succeeded, failed or cancelled."),
    SWITCH("mine", 0, list.mine, "Only your own jobs."),
    TEXT("owner", 0, list.owner, "NAME", "Only this owner's."),
    TEXT("queue", 0, job.queue, "QUEUE", "Only those in this queue."),
    TEXT("name", 0, job.name, "NAME", "Only those of this name."),
    TEXT("parent", 0, list.parent, "JOB", "Only this job's children, or this sweep's trials."),
    SWITCH("trials", 0, list.trials,
           "Sweeps' trials too. --parent, --node and --warning imply it."),
    TEXT("node", 0, list.node, "NODE", "Only those on this node."),
    TEXT("warning", 0, list.warning, "CODE", "Only those with this warning, such as stalled."),
    LIST("metadata", 0, job.metadata, "KEY=VALUE", "Only those with this tag."),
    NUMBER("limit", 'n', list.limit, "N", "The newest N. Default: 30."),
    SWITCH("all", 'a', list.all, "All of them."),
    SWITCH("watch", 'w', list.watch, "Keep the table up to date, until Ctrl-C."),
    {0},
};

const struct flag rerun_flags[] = {
    SWITCH("resume", 0, resume, "Give the new job the old one's checkpoint folder."),
    SWITCH("failed", 0, failed, "Of a finished sweep, only the trials that did not succeed."),
    {0},
};

const struct flag token_flags[] = {
    TEXT("role", 0, token.role, "user|admin|viewer|worker", "Default: user."),
    TEXT("owner", 0, token.owner, "NAME", "Whose it is."),
    TEXT("account", 0, token.account, "USER", "The Unix account that its jobs run as."),
    TEXT("expires-in", 0, token.expires_in, "DURATION", "Such as 90d. Default: never."),
    {0},
};

const struct flag queue_flags[] = {
    TEXT("file", 'f', file, "FILE", "Replace all settings with those of a YAML or JSON file."),
    TEXT("max-priority", 0, queue.max_priority, "N",
         "The highest priority that users may ask for."),
    LIST("default-resource", 0, queue.default_resources, "KEY=VALUE",
         "A key of `resources`, for jobs that name none."),
    TEXT("cpus-per-gpu", 0, queue.cpus_per_gpu, "N", "The CPUs of a GPU job that names none."),
    TEXT("default-time-limit", 0, queue.default_time_limit, "DURATION", "For jobs that name none."),
    TEXT("max-time-limit", 0, queue.max_time_limit, "DURATION",
         "The longest that a job may ask for."),
    LIST("node-selector", 0, job.selector, "KEY=VALUE",
         "Run its jobs only on nodes with this label."),
    LIST("weight", 0, queue.weights, "OWNER=N", "An owner's share; the others have 1."),
    LIST("limit", 0, queue.limits, "KEY=VALUE",
         "The whole queue's most cpus, gpus, memory, running or queued."),
    LIST("owner-limit", 0, queue.owner_limits, "KEY=VALUE", "The same, for each owner."),
    LIST("share-key-limit", 0, queue.share_key_limits, "KEY=VALUE",
         "The same, for each share key."),
    {0},
};

const struct flag dir_flags[] = {
    TEXT("dir", 0, up.dir, "DIR",
         "Where the service keeps everything. Default: $JOBSUBMIT_DIR, else /var/lib/jobsubmit for "
         "root and ~/.local/share/jobsubmit for others."),
    {0},
};

const struct flag up_flags[] = {
    SWITCH("detach", 'd', up.detach, "Return once it serves, and leave it running."),
    SWITCH("no-worker", 0, up.no_worker, "Run no jobs on this machine."),
    TEXT("postgres-bin", 0, up.postgres_bin, "DIR",
         "The folder of initdb and postgres, if they are not found."),
    TEXT("url", 0, connection.url, "URL",
         "How to reach it from here, if its certificate does not name the --listen address."),
    TEXT("ca-file", 0, connection.ca_file, "FILE", "The authority that signed --tls-cert."),
    {"config", 0, FLAG_CONFIG, 0, "FILE", "A YAML mapping of these flags. Flags win."},
    {0},
};

const void *flag_value(const struct options *options, const struct flag *flag) {
    return (const char *)options + flag->offset;
}

void options_clear(struct options *options, const struct flag *const *tables,
                   const struct flag *const *forwarded) {
    FOR_EACH_FLAG(flag, tables) {
        if (flag->type == FLAG_LIST && !flag_named(forwarded, flag->name))
            strings_clear((struct strings *)flag_value(options, flag));
    }
}
