/* Every flag of every command. */
#include "cli/options.h"

#include "cli/bindings.h"

#define TEXT(name, letter, member, value, help)                                                    \
    { name, letter, FLAG_TEXT, OPTION(member), value, help }
#define LIST(name, letter, member, value, help)                                                    \
    { name, letter, FLAG_LIST, OPTION(member), value, help }
#define NUMBER(name, letter, member, value, help)                                                  \
    { name, letter, FLAG_INTEGER, OPTION(member), value, help }
#define SWITCH(name, letter, member, help)                                                         \
    { name, letter, FLAG_SWITCH, OPTION(member), NULL, help }

/* Its value goes into a request, by a row of job_bindings or queue_bindings. */
#define BOUND(type, name, letter, value, help)                                                     \
    { name, letter, type, FLAG_NO_TARGET, value, help }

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
         "A job spec in YAML or JSON (- for standard input), or for `run` and `submit` a pipeline: "
         "a list of them under `jobs`. Flags win over each."),
    BOUND(FLAG_TEXT, "name", 'n', "NAME", "A name, which other commands take in place of the id."),
    SWITCH("dry-run", 0, dry_run,
           "List what would be sent and say whether the job could start; store nothing."),
    {0},
};

const struct flag environment_flags[] = {
    TEXT("working-dir", 'w', environment.working_dir, "PATH",
         "Send this folder or archive (or name an https URL); the job starts in a copy of it."),
    SWITCH("no-working-dir", 0, environment.no_working_dir,
           "Send nothing, though the command names a file that is here."),
    BOUND(FLAG_TEXT, "subdir", 0, "PATH", "Where in the working dir the job starts."),
    LIST("exclude", 0, environment.excludes, "GLOB",
         "Leave out these files too, beside what git ignores."),
    LIST("include", 0, environment.includes, "GLOB", "Send these files though they are ignored."),
    SWITCH("follow-links", 0, environment.follow_links,
           "Send the targets of links that leave the folder."),
    BOUND(FLAG_TEXT, "image", 0, "IMAGE",
          "Run in this image from a registry; --pip and --project install on top of it."),
    BOUND(FLAG_SWITCH, "sandbox", 0, NULL,
          "Give the job its own /tmp, home and processes, with the node's files read-only."),
    LIST("py-module", 0, environment.py_modules, "PATH",
         "Make this folder, Python file or wheel importable."),
    LIST("pip", 0, environment.pip, "FILE|PACKAGE",
         "Install a requirements file, or one requirement."),
    BOUND(FLAG_LIST, "pip-option", 0, "OPTION",
          "Pass an option to the installer: --pip-option=--pre."),
    TEXT("conda", 0, environment.conda, "FILE|NAME",
         "Build an environment.yml, or use an environment that the nodes have."),
    SWITCH("project", 0, environment.project,
           "Install the working dir's pyproject.toml, honouring its lock."),
    BOUND(FLAG_LIST, "extra", 0, "NAME", "Install this extra of the project too."),
    BOUND(FLAG_LIST, "group", 0, "NAME", "Install this dependency group of the project too."),
    TEXT("script", 0, environment.script, "FILE",
         "Install what this script's inline metadata asks for."),
    BOUND(FLAG_LIST, "build-after", 0, "PACKAGE",
          "Build this requirement once the rest is installed, without isolation."),
    BOUND(FLAG_TEXT, "python", 0, "VERSION", "The Python to use, such as 3.11 or '>=3.10'."),
    BOUND(
        FLAG_SWITCH, "system-packages", 0, NULL,
        "Let the environment see the node's own Python packages. An image's are seen by default."),
    BOUND(FLAG_SWITCH, "refresh", 0, NULL,
          "Resolve versions, and an image's tag, again instead of reusing an earlier lock."),
    BOUND(FLAG_TEXT, "setup-timeout", 0, "DURATION",
          "Fail if the environment takes longer to build."),
    LIST("env", 'e', environment.variables, "NAME=VALUE",
         "Set a variable; NAME alone passes yours."),
    LIST("env-file", 0, environment.variable_files, "FILE", "Set the variables of a .env file."),
    LIST("secret", 0, environment.secrets, "NAME",
         "Pass your variable NAME, hidden from replies and masked in logs."),
    BOUND(FLAG_SWITCH, "expand-env", 0, NULL,
          "Expand $NAME in the variables' values, on the node."),
    BOUND(FLAG_LIST, "build-var", 0, "NAME", "Let installers see this variable or secret too."),
    {0},
};

const struct flag changeable_flags[] = {
    BOUND(FLAG_TEXT, "cpus", 0, "N", "CPUs; a fraction or 0 will do."),
    BOUND(FLAG_TEXT, "gpus", 0, "N", "Whole GPUs, or a fraction of one."),
    BOUND(FLAG_TEXT, "memory", 0, "SIZE", "Memory to reserve and enforce, such as 4GiB."),
    BOUND(FLAG_SWITCH, "no-enforce-memory", 0, NULL, "Only reserve that memory."),
    BOUND(FLAG_TEXT, "gpu-model", 0, "TEXT", "Part of the GPU's name, such as A100."),
    BOUND(FLAG_TEXT, "gpu-memory", 0, "SIZE", "The least memory that each GPU must have."),
    BOUND(FLAG_LIST, "resource", 0, "NAME=N", "A custom resource."),
    BOUND(FLAG_LIST, "node-selector", 0, "KEY=VALUE",
          "Only nodes with this label; also KEY=A,B and KEY!=A. Every node has `name`."),
    BOUND(FLAG_TEXT, "queue", 0, "QUEUE", "The queue."),
    BOUND(FLAG_TEXT, "priority", 0, "N", "Higher goes first."),
    BOUND(FLAG_SWITCH, "preemptible", 0, NULL,
          "Let it be stopped for a more urgent job, and queued again. Default: the queue's."),
    BOUND(FLAG_TEXT, "start-at", 0, "TIME",
          "Start no earlier: 02:00, +2h or '2027-01-05 02:00', in your zone."),
    BOUND(FLAG_TEXT, "time-limit", 't', "DURATION",
          "Stop an attempt that runs longer, such as 2h."),
    BOUND(FLAG_TEXT, "stall-after", 0, "DURATION",
          "How long without progress is a hang; none: never. Default: the server's."),
    BOUND(FLAG_TEXT, "on-hang", 0, "warn|fail|retry",
          "What to do once it has hung for as long again; retry spends --retries."),
    BOUND(FLAG_TEXT, "keep", 0, "DURATION",
          "How long the job stays after its end; none: until deleted."),
    {0},
};

const struct flag sweep_flags[] = {
    LIST("sweep", 0, job.sweep, "NAME=A,B",
         "Run a trial for each value, which it gets as $NAME; repeat it for every combination. "
         "Write a comma in a value as \\,."),
    TEXT("count", 0, job.count, "N", "Run N trials, which differ only in $JOBSUBMIT_INDEX."),
    TEXT("parallel", 0, job.parallel, "N", "The most trials at a time."),
    TEXT("max-failures", 0, job.max_failures, "N|any",
         "So many trials may fail or be cancelled, and the sweep still succeeds. Default: 0."),
    {0},
};

const struct flag job_flags[] = {
    BOUND(FLAG_TEXT, "nodes", 0, "N", "Start on N nodes together, with the resources on each."),
    BOUND(FLAG_TEXT, "launcher", 0, "ray|mpi",
          "Run the command on a Ray cluster of the job's own, or as one MPI program."),
    LIST("after", 0, job.after, "JOB[:ON]",
         "Start after this job, and get its outputs. ON is success (the default), failure or any."),
    BOUND(FLAG_LIST, "mount", 0, "PATH=SOURCE",
          "Put dataset:NAME, job:JOB[/PART], volume:NAME or cache:NAME at this path of the working "
          "dir. With --sandbox or --image, the path may also start with / or a quoted ~/."),
    BOUND(FLAG_LIST, "output", 0, "GLOB",
          "Keep these files of the working dir, beside those in $JOBSUBMIT_OUTPUT_DIR."),
    BOUND(FLAG_TEXT, "webhook", 0, "URL",
          "Post the job's events there, signed with $JOBSUBMIT_WEBHOOK_SECRET if that is set."),
    LIST("webhook-event", 0, job.webhook_events, "TYPE",
         "An event to post. Default: job.finished and job.warning."),
    BOUND(FLAG_TEXT, "queue-timeout", 0, "DURATION", "Fail rather than wait longer."),
    BOUND(FLAG_TEXT, "on-unschedulable", 0, "warn|fail",
          "What to do with a job that can never start."),
    BOUND(FLAG_TEXT, "stop-grace", 0, "DURATION", "The time between SIGTERM and SIGKILL."),
    BOUND(FLAG_TEXT, "warn-signal", 0, "SIGNAL[@DURATION]",
          "Send it so long before a time limit, preemption or requeue, as in USR1@90s, to "
          "processes that handle it."),
    BOUND(FLAG_TEXT, "debug-hold", 0, "DURATION",
          "If it fails for good, keep its room and files so long, for `jobsubmit exec`."),
    BOUND(FLAG_LIST, "metric", 0, "NAME=REGEX",
          "Make a curve of the numbers that its one group captures in the output."),
    BOUND(FLAG_TEXT, "retries", 0, "N", "Further attempts after a failure."),
    BOUND(FLAG_TEXT, "node-loss-retries", 0, "N", "Further attempts after losing the node."),
    BOUND(FLAG_TEXT, "resume-from", 0, "JOB", "Start with a copy of that job's checkpoint."),
    BOUND(FLAG_TEXT, "checkpoint-interval", 0, "DURATION",
          "How often the checkpoint folder is saved; none: at an attempt's end. Default: 15m."),
    BOUND(FLAG_TEXT, "share-key", 0, "KEY", "Your jobs take turns by this key."),
    BOUND(FLAG_LIST, "metadata", 0, "KEY=VALUE", "A tag to find the job by."),
    TEXT("idempotency-key", 0, idempotency_key, "KEY",
         "Repeating a submission with its key gives the same job. Default: a random one."),
    {0},
};

const struct binding job_bindings[] = {
    {"name", "name", BIND_VALUE},
    {"cpus", "resources.cpus", BIND_VALUE},
    {"gpus", "resources.gpus", BIND_VALUE},
    {"memory", "resources.memory", BIND_VALUE},
    {"no-enforce-memory", "resources.enforce_memory", BIND_FALSE},
    {"gpu-model", "resources.gpu_model", BIND_VALUE},
    {"gpu-memory", "resources.gpu_memory", BIND_VALUE},
    {"resource", "resources.custom", BIND_PAIRS},
    {"node-selector", "node_selector", BIND_SELECTOR},
    {"image", "runtime_env.image", BIND_VALUE},
    {"sandbox", "sandbox", BIND_VALUE},
    {"subdir", "runtime_env.subdir", BIND_VALUE},
    {"pip-option", "runtime_env.pip_options", BIND_VALUE},
    {"extra", "runtime_env.extras", BIND_VALUE},
    {"group", "runtime_env.groups", BIND_VALUE},
    {"build-after", "runtime_env.build_after", BIND_VALUE},
    {"python", "runtime_env.python", BIND_VALUE},
    {"system-packages", "runtime_env.system_packages", BIND_VALUE},
    {"expand-env", "runtime_env.expand_env_vars", BIND_VALUE},
    {"build-var", "runtime_env.build_vars", BIND_VALUE},
    {"setup-timeout", "runtime_env.setup_timeout", BIND_VALUE},
    {"refresh", "runtime_env.refresh", BIND_VALUE},
    {"queue", "queue", BIND_VALUE},
    {"priority", "priority", BIND_VALUE},
    {"preemptible", "preemptible", BIND_VALUE},
    {"share-key", "share_key", BIND_VALUE},
    {"start-at", "start_at", BIND_VALUE},
    {"time-limit", "time_limit", BIND_VALUE},
    {"stall-after", "stall_after", BIND_VALUE},
    {"on-hang", "on_hang", BIND_VALUE},
    {"queue-timeout", "queue_timeout", BIND_VALUE},
    {"stop-grace", "stop_grace", BIND_VALUE},
    {"warn-signal", "warn_signal", BIND_VALUE},
    {"debug-hold", "debug_hold", BIND_VALUE},
    {"metric", "metrics", BIND_PAIRS},
    {"retries", "retries", BIND_VALUE},
    {"node-loss-retries", "node_loss_retries", BIND_VALUE},
    {"on-unschedulable", "on_unschedulable", BIND_VALUE},
    {"keep", "keep", BIND_VALUE},
    {"metadata", "metadata", BIND_PAIRS},
    {"output", "outputs", BIND_VALUE},
    {"after", "after", BIND_VALUE},
    {"mount", "mounts", BIND_PAIRS},
    {"resume-from", "resume_from", BIND_VALUE},
    {"checkpoint-interval", "checkpoint_interval", BIND_VALUE},
    {"nodes", "nodes", BIND_VALUE},
    {"launcher", "launcher", BIND_VALUE},
    {"count", "sweep.count", BIND_VALUE},
    {"parallel", "sweep.parallel", BIND_VALUE},
    {"max-failures", "sweep.max_failures", BIND_VALUE},
    {"webhook", "webhook.url", BIND_VALUE},
    {"webhook-event", "webhook.events", BIND_VALUE},
    {0},
};

const struct flag log_flags[] = {
    SWITCH("follow", 'f', logs.follow, "Go on until the job ends, through its retries."),
    NUMBER("tail", 'n', logs.tail, "LINES", "Start so many lines before the end."),
    TEXT("stream", 0, logs.stream, "stdout|stderr|setup",
         "Only that stream; setup is the installers' output."),
    NUMBER("attempt", 0, logs.attempt, "N", "This attempt, from 1, and not the latest."),
    NUMBER("rank", 0, logs.rank, "N", "Of a job on several nodes, this rank. Default: 0."),
    TEXT("worker", 0, logs.worker, "NAME",
         "Only the output of this trial or actor of the job's Ray."),
    SWITCH("workers", 0, logs.lists_workers, "List the names that --worker takes."),
    {0},
};

const struct flag stack_flags[] = {
    NUMBER("attempt", 0, logs.attempt, "N", "This attempt, from 1, and not the latest."),
    {0},
};

const struct flag metrics_flags[] = {
    LIST("series", 's', metrics.series, "NAME", "Only this one; train/* is all that begin so."),
    TEXT("attempt", 0, metrics.attempt, "N", "Only this attempt, from 1, with all of its points."),
    TEXT("rank", 0, metrics.rank, "N", "Of a job on several nodes, this rank. Default: 0."),
    TEXT("points", 0, metrics.points, "N", "At most so many of each series."),
    TEXT("limit", 0, metrics.limit, "N",
         "So many of a sweep's trials; 0 for all. Default: 26 in charts, else all."),
    SWITCH("csv", 0, metrics.csv, "Print the points for a spreadsheet."),
    {0},
};

const struct flag rank_flags[] = {
    NUMBER("rank", 0, rank, "N", "Of a job on several nodes, this rank. Default: 0."),
    {0},
};

const struct flag all_ranks_flags[] = {
    SWITCH("all-ranks", 0, logs.all_ranks, "Show every node's output, with its rank on each line."),
    {0},
};

const struct flag trial_flags[] = {
    TEXT("sort", 0, list.sort, "KEY",
         "Order a sweep's trials by this key of their results, or else of their progress. "
         "val.acc is a nested key, and -KEY puts the greatest first."),
    TEXT("state", 's', list.state, "STATE[,STATE]", "Only the trials in these states."),
    NUMBER("limit", 'n', list.limit, "N", "The first N trials. Default: 30."),
    SWITCH("all", 'a', list.all, "All the trials."),
    {0},
};

const struct flag download_flags[] = {
    TEXT("dir", 'o', download.dir, "DIR", "Where the files go. Default: outputs-ID."),
    SWITCH("list", 'l', download.list, "Only list them."),
    SWITCH("checkpoint", 0, download.checkpoint,
           "The last save of its checkpoint folder, and not its outputs."),
    SWITCH("previous", 0, download.previous, "With --checkpoint: the save before the last."),
    SWITCH("force", 0, download.force, "Replace files that are there and differ."),
    SWITCH("quiet", 'q', quiet, "Show no progress and no summary."),
    {0},
};

const struct flag wait_flags[] = {
    TEXT("timeout", 0, timeout, "DURATION",
         "Give up after this long, with status 124. The job goes on."),
    {0},
};

const struct flag filter_flags[] = {
    TEXT("state", 's', list.state, "STATE[,STATE]",
         "queued, preparing, running, stopping, succeeded, failed or cancelled."),
    SWITCH("mine", 0, list.mine, "Only your own jobs."),
    TEXT("owner", 0, list.owner, "NAME", "Only this owner's."),
    TEXT("queue", 0, list.queue, "QUEUE", "Only those in this queue."),
    TEXT("name", 0, list.name, "NAME", "Only those of this name."),
    TEXT("search", 0, list.search, "TEXT",
         "Only those with this in their name, in any letter case."),
    TEXT("since", 0, list.since, "MOMENT",
         "Only those submitted since then: 7d, 2027-01-05 or '2027-01-05 02:00'."),
    TEXT("until", 0, list.until, "MOMENT",
         "Only those submitted before then. A date alone is the start of that day."),
    TEXT("parent", 0, list.parent, "JOB", "Only this job's children, or this sweep's trials."),
    SWITCH("trials", 0, list.trials,
           "Sweeps' trials too. --parent, --node and --warning imply it."),
    TEXT("node", 0, list.node, "NODE", "Only those on this node."),
    TEXT("warning", 0, list.warning, "CODE", "Only those with this warning, such as stalled."),
    LIST("metadata", 0, list.metadata, "KEY=VALUE", "Only those with this tag."),
    {0},
};

const struct flag cancel_flags[] = {
    SWITCH("yes", 'y', yes, "Do not ask before cancelling by filter."),
    SWITCH("dry-run", 0, dry_run, "Show what the filters choose, and cancel nothing."),
    {0},
};

const struct flag list_flags[] = {
    SWITCH("quiet", 'q', quiet, "Print only the ids, one on a line."),
    NUMBER("limit", 'n', list.limit, "N", "The newest N. Default: 30."),
    SWITCH("all", 'a', list.all, "All of them."),
    SWITCH("watch", 'w', list.watch, "Keep the table up to date, until Ctrl-C."),
    {0},
};

const struct flag rerun_flags[] = {
    SWITCH("resume", 0, rerun.resume, "Give the new job the old one's checkpoint folder."),
    SWITCH("failed", 0, rerun.failed,
           "Of a finished sweep, only the trials that did not succeed; it keeps the others."),
    SWITCH("downstream", 0, rerun.downstream, "Also rerun all the jobs that follow it."),
    LIST("unset", 0, rerun.unset, "KEY",
         "Clear this key of the spec, such as after, runtime_env.pip or secrets.NAME."),
    SWITCH("follow", 0, logs.follow,
           "Show the new job's output and exit as it did, as `run` does."),
    {0},
};

const struct flag data_flags[] = {
    SWITCH("shared", 0, data.shared, "Let all users read and mount it."),
    SWITCH("private", 0, data.private, "Stop sharing it."),
    LIST("exclude", 0, environment.excludes, "GLOB", "Leave out these files."),
    SWITCH("follow-links", 0, environment.follow_links,
           "Send the targets of links that leave the folder."),
    {0},
};

const struct flag usage_flags[] = {
    TEXT("since", 0, report.since, "MOMENT", "From then on, such as 30d or 2027-01-01."),
    TEXT("until", 0, report.until, "MOMENT", "Up to then. A date means the start of that day."),
    TEXT("by", 0, report.by, "owner|queue|share_key", "What a row stands for. Default: owner."),
    SWITCH("csv", 0, report.csv, "Print it for a spreadsheet."),
    {0},
};

const struct flag audit_flags[] = {
    TEXT("since", 0, report.since, "MOMENT", "From then on, such as 7d or 2027-01-01."),
    TEXT("until", 0, report.until, "MOMENT", "Up to then. A date means the start of that day."),
    TEXT("by", 0, report.by, "NAME", "Only what this owner's tokens did."),
    TEXT("kind", 0, report.kind, "token|queue|node|dataset|schedule", "Only changes to those."),
    TEXT("subject", 0, report.subject, "NAME", "Only changes to the one of this name or id."),
    NUMBER("limit", 'n', list.limit, "N", "The newest N. Default: 30."),
    SWITCH("all", 'a', list.all, "All of them."),
    {0},
};

const struct flag schedule_flags[] = {
    BOUND(FLAG_TEXT, "cron", 0, "LINE",
          "When it fires: minute, hour, day of the month, month and day of the week."),
    BOUND(FLAG_TEXT, "time-zone", 0, "ZONE", "Such as Europe/Berlin. Default: your own."),
    BOUND(FLAG_TEXT, "overlap", 0, "skip|allow",
          "What a tick does while an earlier one's jobs have yet to end. Default: skip."),
    BOUND(FLAG_SWITCH, "paused", 0, NULL, "Do not fire until it is resumed."),
    TEXT("file", 'f', file, "FILE",
         "A job spec in YAML or JSON, or a pipeline: a list of them under `jobs`. Flags win over "
         "each."),
    BOUND(FLAG_TEXT, "name", 'n', "NAME", "The job's name. Default: the schedule's."),
    {0},
};

const struct binding schedule_bindings[] = {
    {"cron", "cron", BIND_VALUE},
    {"time-zone", "time_zone", BIND_VALUE},
    {"overlap", "overlap", BIND_VALUE},
    {"paused", "paused", BIND_VALUE},
    {0},
};

const struct flag token_flags[] = {
    TEXT("role", 0, token.role, "user|admin|viewer|worker", "Default: user."),
    TEXT("owner", 0, token.owner, "NAME", "Whose it is."),
    TEXT("account", 0, token.account, "USER", "The Unix account that its jobs run as."),
    TEXT("node", 0, token.node, "NAME", "The one node name that a worker's token may join as."),
    TEXT("expires-in", 0, token.expires_in, "DURATION", "Such as 90d. Default: never."),
    {0},
};

const struct flag node_flags[] = {
    TEXT("gpu", 0, gpu, "N", "Only the GPU with this index."),
    {0},
};

const struct flag drain_flags[] = {
    SWITCH("requeue", 0, requeue, "Also stop the jobs that are there, and queue them again."),
    {0},
};

const struct flag queue_flags[] = {
    TEXT("file", 'f', file, "FILE", "Replace all settings with those of a YAML or JSON file."),
    BOUND(FLAG_TEXT, "max-priority", 0, "N", "The highest priority that users may ask for."),
    BOUND(FLAG_LIST, "default-resource", 0, "KEY=VALUE",
          "A key of `resources`, for jobs that name none."),
    BOUND(FLAG_TEXT, "cpus-per-gpu", 0, "N", "The CPUs of a GPU job that names none."),
    BOUND(FLAG_TEXT, "default-time-limit", 0, "DURATION", "For jobs that name none."),
    BOUND(FLAG_TEXT, "max-time-limit", 0, "DURATION", "The longest that a job may ask for."),
    BOUND(FLAG_LIST, "node-selector", 0, "KEY=VALUE",
          "Run its jobs only on nodes with this label."),
    BOUND(FLAG_LIST, "weight", 0, "OWNER=N", "An owner's share; the others have 1."),
    BOUND(FLAG_LIST, "limit", 0, "KEY=VALUE",
          "The whole queue's most cpus, gpus, memory, running or queued."),
    BOUND(FLAG_LIST, "owner-limit", 0, "KEY=VALUE", "The same, for each owner."),
    BOUND(FLAG_LIST, "share-key-limit", 0, "KEY=VALUE", "The same, for each share key."),
    BOUND(FLAG_SWITCH, "preemptible", 0, NULL,
          "Its jobs are preemptible unless they say otherwise; --preemptible=false undoes it."),
    BOUND(FLAG_SWITCH, "borrow", 0, NULL,
          "Its preemptible jobs may pass their owner's limits while room is idle."),
    BOUND(FLAG_TEXT, "min-run-time", 0, "DURATION",
          "How long an attempt runs before it may be preempted. Default: 1m."),
    {0},
};

const struct binding queue_bindings[] = {
    {"max-priority", "max_priority", BIND_VALUE},
    {"default-resource", "default_resources", BIND_PAIRS},
    {"cpus-per-gpu", "cpus_per_gpu", BIND_VALUE},
    {"default-time-limit", "default_time_limit", BIND_VALUE},
    {"max-time-limit", "max_time_limit", BIND_VALUE},
    {"node-selector", "node_selector", BIND_SELECTOR},
    {"weight", "weights", BIND_PAIRS},
    {"limit", "limits", BIND_PAIRS},
    {"owner-limit", "owner_limits", BIND_PAIRS},
    {"share-key-limit", "share_key_limits", BIND_PAIRS},
    {"preemptible", "preemptible", BIND_VALUE},
    {"borrow", "borrow", BIND_VALUE},
    {"min-run-time", "min_run_time", BIND_VALUE},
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

const struct flag backup_flags[] = {
    TEXT("database", 0, backup.database, "URL", "A server's database, in place of --dir."),
    TEXT("secret-key-file", 0, backup.secret_key_file, "FILE",
         "That server's key. With --dir, only if `up` is given one."),
    TEXT("object-store", 0, backup.object_store, "DIR",
         "The folder of its files, if that is not in --dir or where the server has it."),
    TEXT("postgres-bin", 0, up.postgres_bin, "DIR",
         "The folder of PostgreSQL's programs, if they are not found."),
    {0},
};

void options_clear(struct options *options, const struct flag *const *tables,
                   const struct flag *const *forwarded) {
    FOR_EACH_FLAG(flag, tables) {
        if (flag->type == FLAG_LIST && flag->offset != FLAG_NO_TARGET &&
            !flag_named(forwarded, flag->name))
            strings_clear((struct strings *)((char *)options + flag->offset));
    }
}
