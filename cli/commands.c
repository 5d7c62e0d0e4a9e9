/* The command table, which drives both dispatch and --help. */
#include "cli/commands.h"

#include "options/server.h"
#include "options/worker.h"

#define COMMON json_flags, connection_flags
#define SUBMISSION                                                                                 \
    submit_flags, environment_flags, changeable_flags, sweep_flags, job_flags, quiet_flags, COMMON
#define ONE_WORD .least_words = 1, .most_words = 1
#define TWO_WORDS .least_words = 2, .most_words = 2
#define SOME_WORDS .least_words = 1, .most_words = ANY_NUMBER

#define QUOTING                                                                                    \
    "Several words after -- reach the job exactly as they are; a single word is a shell line. "    \
    "Paths in flags are relative to where you stand. Nothing is uploaded without -w."
#define EXIT_STATUS                                                                                \
    "The exit status is the job's own; 128+N for signal N; 137 when out of memory; 124 for a "     \
    "time limit or timeout; 125 for any other failure, a cancel, or an error of the service."

const struct cli_command cli_commands[] = {
    {
        .heading = "Run jobs",
        .name = "run",
        .synopsis = "[flags] -- COMMAND...",
        .summary = "Submit a job, show its output, and exit as it did",
        .details =
            QUOTING "\n\nCtrl-C cancels the job; a lost terminal leaves it running. " EXIT_STATUS,
        .examples =
            "  jobsubmit run -- nvidia-smi\n"
            "  jobsubmit run -w . --pip requirements.txt --gpus 1 -- python train.py --lr 0.1\n"
            "  jobsubmit run -w . -- 'python prepare.py && python train.py'\n"
            "  jobsubmit run -w . --sweep LR=0.1,0.01 -- 'python train.py --lr $LR'\n"
            "  jobsubmit run -w . --nodes 2 --gpus 8 -- torchrun train.py\n"
            "  jobsubmit run -f job.yaml\n"
            "  jobsubmit run -f pipeline.yaml",
        .tables = {SUBMISSION, all_ranks_flags},
        .takes_command = true,
        .exits_as_job = true,
        .run = command_run,
    },
    {
        .name = "submit",
        .synopsis = "[flags] -- COMMAND...",
        .summary = "Submit a job and print its id",
        .details = QUOTING "\n\nFor a file with `jobs` it prints the pipeline's id, which "
                           "`status`, `wait`, `logs -f` and `cancel` take in place of a job's.",
        .examples =
            "  jobsubmit submit -n resnet -w . --conda env.yml --gpus 4 -- python "
            "train.py\n"
            "  jobsubmit submit -w . --exclude data/ --dry-run -- python train.py\n"
            "  jobsubmit submit -w . --after resnet --output report.html -- python test.py\n"
            "  jobsubmit wait \"$(jobsubmit submit -f job.yaml)\"",
        .tables = {SUBMISSION},
        .takes_command = true,
        .run = command_submit,
    },
    {
        .name = "rerun",
        .synopsis = "[flags] JOB [-- COMMAND...]",
        .summary = "Submit a job again, as it was or with a change",
        .details = "It has the same code, versions and secrets, but for what the flags change. A "
                   "flag that takes KEY=VALUE adds to what the job had, and any other replaces it.",
        .examples = "  jobsubmit rerun resnet --resume --memory 64G\n"
                    "  jobsubmit rerun resnet -w . -- python train.py --lr 0.01\n"
                    "  jobsubmit rerun search --failed --downstream",
        .tables = {rerun_flags, SUBMISSION, all_ranks_flags},
        ONE_WORD,
        .takes_command = true,
        .run_on_job = command_rerun,
    },
    {
        .heading = "Watch jobs",
        .name = "list",
        .synopsis = "[flags]",
        .summary = "List jobs, newest first",
        .examples =
            "  jobsubmit list --watch --state queued,running\n  jobsubmit list --warning stalled\n"
            "  jobsubmit list --search resnet --since 7d\n"
            "  jobsubmit list -q --all --state failed | xargs -r jobsubmit delete",
        .tables = {filter_flags, list_flags, COMMON},
        .run = command_list,
    },
    {
        .name = "status",
        .synopsis = "[flags] JOB",
        .summary = "Show a job's state and result, or a sweep's trials",
        .examples = "  jobsubmit status 1a2b3c4d\n  jobsubmit status --json resnet\n"
                    "  jobsubmit status --sort -accuracy search\n  jobsubmit status search/7",
        .tables = {trial_flags, COMMON},
        ONE_WORD,
        .run_on_job = command_status,
        .run_on_pipeline = command_status_pipeline,
    },
    {
        .name = "why",
        .synopsis = "[flags] JOB",
        .summary = "Explain what holds a job up, and what would get it going",
        .examples = "  jobsubmit why resnet",
        .tables = {COMMON},
        ONE_WORD,
        .run_on_job = command_why,
    },
    {
        .name = "stack",
        .synopsis = "[flags] JOB",
        .summary = "Show where a job's processes stand, and what they wait for",
        .details = "A job that runs is asked now, and is not paused. For any other, it shows the "
                   "stacks that were last taken: on request, at a hang or at its time limit.",
        .examples = "  jobsubmit stack resnet\n"
                    "  jobsubmit stack resnet --attempt 1",
        .tables = {stack_flags, COMMON},
        ONE_WORD,
        .run_on_job = command_stack,
    },
    {
        .name = "metrics",
        .synopsis = "[flags] JOB...",
        .summary = "Draw jobs' curves, such as their loss or their use of memory",
        .details =
            "Each series is a chart, with a line for each job or each trial of a sweep. A job "
            "makes its own with jobsubmit.report, $JOBSUBMIT_METRICS_FILE or --metric.",
        .examples = "  jobsubmit metrics resnet vit\n"
                    "  jobsubmit metrics resnet --series 'system/*'\n"
                    "  jobsubmit metrics search --series loss --csv > search.csv",
        .tables = {metrics_flags, COMMON},
        SOME_WORDS,
        .run = command_metrics,
    },
    {
        .name = "logs",
        .synopsis = "[flags] JOB",
        .summary = "Print a job's output",
        .details = "Ctrl-C leaves the job running.",
        .examples = "  jobsubmit logs -f -n 20 resnet\n  jobsubmit logs --stream setup resnet\n"
                    "  jobsubmit logs -f --all-ranks resnet\n  jobsubmit logs search/7\n"
                    "  jobsubmit logs tune --worker train_5f1c2_00003",
        .tables = {log_flags, all_ranks_flags, quiet_flags, COMMON},
        ONE_WORD,
        .run = command_logs,
        .run_on_pipeline = command_logs_pipeline,
    },
    {
        .name = "wait",
        .synopsis = "[flags] JOB...",
        .summary = "Wait for jobs to end, and exit as the first that failed did",
        .details = EXIT_STATUS,
        .examples = "  jobsubmit wait --timeout 2h resnet && echo trained",
        .tables = {wait_flags, quiet_flags, COMMON},
        SOME_WORDS,
        .exits_as_job = true,
        .run = command_wait,
        .run_on_pipeline = command_wait_pipeline,
    },
    {
        .name = "download",
        .synopsis = "[flags] JOB [OUTPUT...]",
        .summary = "Fetch the files that a job left",
        .details = "An OUTPUT is a file, a folder or a pattern; without any, all are fetched. Each "
                   "file is checked against its SHA-256, and the same command goes on where an "
                   "interrupted one stopped. Of a job that is still at work, it fetches the last "
                   "save of its checkpoint.",
        .examples = "  jobsubmit download --checkpoint resnet\n  jobsubmit download resnet\n  "
                    "jobsubmit download --dir . resnet model.pt\n"
                    "  jobsubmit download search '*/metrics.csv'",
        .tables = {download_flags, COMMON},
        SOME_WORDS,
        .run = command_download,
    },
    {
        .name = "attempts",
        .synopsis = "[flags] JOB",
        .summary = "List a job's attempts",
        .examples = "  jobsubmit attempts resnet",
        .tables = {COMMON},
        ONE_WORD,
        .run_on_job = command_attempts,
    },
    {
        .name = "events",
        .synopsis = "[flags] JOB",
        .summary = "Show a job's history",
        .examples = "  jobsubmit events resnet",
        .tables = {COMMON},
        ONE_WORD,
        .run_on_job = command_events,
    },
    {
        .name = "environment",
        .synopsis = "[flags] JOB",
        .summary = "List the image and the package versions that a job got",
        .examples = "  jobsubmit environment resnet",
        .tables = {COMMON},
        ONE_WORD,
        .run_on_job = command_environment,
    },
    {
        .heading = "Get into a running job",
        .name = "exec",
        .synopsis = "[flags] JOB [-- COMMAND...]",
        .summary = "Run a command, or a shell, inside a running job",
        .details = "It has the job's folder, variables, image and limits, and a terminal if you "
                   "have one. Several words after -- are run as they are; a single word is a shell "
                   "line. What it starts ends with it, but for nohup or setsid.\n\nThe exit status "
                   "is the command's; 128+N for signal N; 125 if it could not be started or was "
                   "cut off.",
        .examples = "  jobsubmit exec resnet\n  jobsubmit exec resnet --rank 3 -- nvidia-smi\n"
                    "  jobsubmit exec resnet -- 'cat > config.yaml' < config.yaml",
        .tables = {rank_flags, connection_flags},
        ONE_WORD,
        .takes_command = true,
        .exits_as_job = true,
        .run_on_job = command_exec,
    },
    {
        .name = "shell",
        .synopsis = "[flags]",
        .summary = "Submit a job that is a shell, and ends with it",
        .details =
            "It takes the flags of `run`, but no sweep, launcher or retries, and exits as "
            "the shell did. Ctrl-C while it waits cancels the job. After a lost connection "
            "you get a new shell in the same job; without you, the job ends within a minute.",
        .examples = "  jobsubmit shell --gpus 1 -w . --pip requirements.txt\n"
                    "  jobsubmit shell -f job.yaml --time-limit 2h",
        .tables = {submit_flags, environment_flags, changeable_flags, job_flags, quiet_flags,
                   COMMON},
        .exits_as_job = true,
        .run = command_shell,
    },
    {
        .name = "cp",
        .synopsis = "[flags] JOB:PATH DEST",
        .summary = "Copy a file or a folder out of a running job",
        .details = "PATH is absolute or starts from the job's start folder, or from @outputs, "
                   "@checkpoint or a '$VARIABLE' of the job's. If DEST is a folder, the copy goes "
                   "into it; - is standard output. A file appears only once it is whole.",
        .examples = "  jobsubmit cp resnet:samples .\n  jobsubmit cp resnet:@checkpoint/last.pt .\n"
                    "  jobsubmit cp resnet:@outputs/metrics.csv - | tail",
        .tables = {rank_flags, quiet_flags, COMMON},
        TWO_WORDS,
        .run = command_copy,
    },
    {
        .name = "forward",
        .synopsis = "[flags] JOB [LOCAL:]PORT",
        .summary = "Reach a port of a running job from this machine",
        .details = "It listens on 127.0.0.1, prints the URL, and runs until Ctrl-C or the job's "
                   "end. LOCAL is by default the same as PORT if that is free, and else any. Only "
                   "ports on which the job's own processes listen can be reached.",
        .examples = "  jobsubmit forward resnet 6006\n  jobsubmit forward notebook 18888:8888",
        .tables = {rank_flags, quiet_flags, COMMON},
        TWO_WORDS,
        .run = command_forward,
    },
    {
        .heading = "Change jobs",
        .name = "cancel",
        .synopsis = "[flags] JOB...",
        .summary = "Stop jobs, and the jobs that they submitted",
        .details =
            "In place of JOB it takes the filters of `list`. On a terminal it then shows what "
            "they choose and asks; a job that is submitted meanwhile is spared.",
        .examples = "  jobsubmit cancel resnet 1a2b3c4d\n  jobsubmit cancel --mine\n"
                    "  jobsubmit cancel --search shard- --state queued --dry-run",
        .tables = {filter_flags, cancel_flags, COMMON},
        .most_words = ANY_NUMBER,
        .run = command_cancel,
        .run_on_pipeline = command_cancel_pipeline,
    },
    {
        .name = "update",
        .synopsis = "[flags] JOB...",
        .summary = "Change what a job asks for",
        .details = "--time-limit can change until the job ends, --keep at any time, and the rest "
                   "while it is "
                   "queued. The value none clears a limit, --gpu-model or --node-selector.",
        .examples =
            "  jobsubmit update resnet --gpus 2\n  jobsubmit update resnet --time-limit 12h",
        .tables = {changeable_flags, COMMON},
        SOME_WORDS,
        .run_on_job = command_update,
    },
    {
        .name = "requeue",
        .synopsis = "[flags] JOB...",
        .summary = "Stop running jobs, and queue them again with their checkpoints",
        .examples = "  jobsubmit requeue resnet",
        .tables = {COMMON},
        SOME_WORDS,
        .run_on_job = command_requeue,
    },
    {
        .name = "hold",
        .synopsis = "[flags] JOB...",
        .summary = "Keep queued jobs from starting",
        .examples = "  jobsubmit hold resnet",
        .tables = {COMMON},
        SOME_WORDS,
        .run_on_job = command_hold,
    },
    {
        .name = "release",
        .synopsis = "[flags] JOB...",
        .summary = "Let held jobs start",
        .examples = "  jobsubmit release resnet",
        .tables = {COMMON},
        SOME_WORDS,
        .run_on_job = command_release,
    },
    {
        .name = "delete",
        .synopsis = "[flags] JOB...",
        .summary = "Forget finished jobs, with their logs",
        .examples = "  jobsubmit delete 1a2b3c4d",
        .tables = {COMMON},
        SOME_WORDS,
        .run_on_job = command_delete,
    },
    {
        .heading = "Schedules",
        .name = "schedule",
        .synopsis = "[flags]",
        .summary = "The same as `schedule list`",
        .examples = "  jobsubmit schedule",
        .tables = {COMMON},
        .run = command_schedule_list,
    },
    {
        .name = "schedule set",
        .synopsis = "NAME --cron LINE [flags] -- COMMAND...",
        .summary = "Submit a job or a pipeline again and again",
        .details = "It replaces all of an earlier schedule of that name. The code and the secrets "
                   "are sent now, and each tick gets those. It has your token's role and account, "
                   "and pauses when that token ends.",
        .examples = "  jobsubmit schedule set nightly --cron '0 2 * * *' -w . -- python report.py\n"
                    "  jobsubmit schedule set weekly --cron @weekly -f pipeline.yaml",
        .tables = {schedule_flags, environment_flags, changeable_flags, sweep_flags, job_flags,
                   quiet_flags, COMMON},
        ONE_WORD,
        .takes_command = true,
        .run = command_schedule_set,
    },
    {
        .name = "schedule list",
        .synopsis = "[flags] [[OWNER/]NAME]",
        .summary = "List the schedules, or the last ticks of one",
        .examples = "  jobsubmit schedule list\n  jobsubmit schedule list ada/nightly",
        .tables = {COMMON},
        .most_words = 1,
        .run = command_schedule_list,
    },
    {
        .name = "schedule pause",
        .synopsis = "[flags] [OWNER/]NAME",
        .summary = "Keep a schedule from firing",
        .examples = "  jobsubmit schedule pause nightly",
        .tables = {COMMON},
        ONE_WORD,
        .run = command_schedule_pause,
    },
    {
        .name = "schedule resume",
        .synopsis = "[flags] [OWNER/]NAME",
        .summary = "Let it fire again, from its next tick on",
        .details = "If the token that set it has ended, it gets yours; only its owner can do that.",
        .examples = "  jobsubmit schedule resume nightly",
        .tables = {COMMON},
        ONE_WORD,
        .run = command_schedule_resume,
    },
    {
        .name = "schedule run",
        .synopsis = "[flags] [OWNER/]NAME",
        .summary = "Submit its jobs now, and print their ids",
        .examples = "  jobsubmit schedule run nightly",
        .tables = {quiet_flags, COMMON},
        ONE_WORD,
        .run = command_schedule_run,
    },
    {
        .name = "schedule delete",
        .synopsis = "[flags] [OWNER/]NAME",
        .summary = "Delete a schedule",
        .details = "Jobs that it has submitted go on.",
        .examples = "  jobsubmit schedule delete nightly",
        .tables = {COMMON},
        ONE_WORD,
        .run = command_schedule_delete,
    },
    {
        .heading = "Datasets",
        .name = "data",
        .synopsis = "[flags]",
        .summary = "The same as `data list`",
        .examples = "  jobsubmit data",
        .tables = {COMMON},
        .run = command_data_list,
    },
    {
        .name = "data put",
        .synopsis = "[flags] NAME PATH",
        .summary = "Store a folder or a file as a dataset's next version",
        .details = "Every file goes, whatever git ignores, but only what the server lacks is sent. "
                   "A job gets the dataset with --mount, and each node fetches it once.",
        .examples = "  jobsubmit data put corpus ./corpus --shared\n"
                    "  jobsubmit run --mount data=dataset:corpus -- ls data",
        .tables = {data_flags, quiet_flags, COMMON},
        TWO_WORDS,
        .run = command_data_put,
    },
    {
        .name = "data list",
        .synopsis = "[flags] [[OWNER/]NAME]",
        .summary = "List the datasets, or the versions of one",
        .examples = "  jobsubmit data list\n  jobsubmit data list ada/corpus",
        .tables = {COMMON},
        .most_words = 1,
        .run = command_data_list,
    },
    {
        .name = "data get",
        .synopsis = "[flags] [OWNER/]NAME[@VERSION] DIR",
        .summary = "Download a dataset into a new or empty folder",
        .examples = "  jobsubmit data get corpus@2 ./corpus-2",
        .tables = {quiet_flags, COMMON},
        TWO_WORDS,
        .run = command_data_get,
    },
    {
        .name = "data delete",
        .synopsis = "[flags] [OWNER/]NAME[@VERSION]",
        .summary = "Delete a dataset, or one version of it",
        .details = "Jobs that have been submitted with it still get it.",
        .examples = "  jobsubmit data delete corpus@1",
        .tables = {COMMON},
        ONE_WORD,
        .run = command_data_delete,
    },
    {
        .heading = "The cluster",
        .name = "cluster",
        .synopsis = "[flags]",
        .summary = "Show capacity, use, queued demand and hung jobs",
        .examples = "  jobsubmit cluster",
        .tables = {COMMON},
        .run = command_cluster,
    },
    {
        .name = "usage",
        .synopsis = "[flags]",
        .summary = "Show who reserved, used and left idle how much CPU and GPU time",
        .details = "Running jobs count too. A user sees only their own.",
        .examples = "  jobsubmit usage --since 30d\n"
                    "  jobsubmit usage --since 2027-01-01 --until 2027-02-01 --csv > january.csv",
        .tables = {usage_flags, COMMON},
        .run = command_usage,
    },
    {
        .name = "audit",
        .synopsis = "[flags]",
        .summary = "List who changed tokens, queues, nodes, datasets and schedules",
        .examples = "  jobsubmit audit\n"
                    "  jobsubmit audit --kind node --since 7d",
        .tables = {audit_flags, COMMON},
        .run = command_audit,
    },
    {
        .name = "pool slurm",
        .synopsis = "--max-workers N --cpus N --worker-token-file FILE [flags]",
        .summary = "Borrow nodes from Slurm while jobs wait for room",
        .details = "Runs until it is stopped, on a machine from which you can use sbatch. Its "
                   "workers leave by themselves when they are idle.",
        .examples = "  jobsubmit pool slurm --max-workers 8 --cpus 16 --gpus 2 --memory 64GiB \\\n"
                    "      --time 8h --partition gpu --worker-token-file ~/worker.token\n"
                    "  jobsubmit pool slurm --config pool.yaml --dry-run",
        .tables = {pool_flags, connection_flags},
        .run = command_pool_slurm,
    },
    {
        .name = "doctor",
        .synopsis = "[flags]",
        .summary = "Check the connection, versions, clocks, nodes and stuck jobs",
        .details =
            "It exits with 1 if it finds a problem, and with 0 for mere warnings and advice.",
        .examples = "  jobsubmit doctor",
        .tables = {COMMON},
        .run = command_doctor,
    },
    {
        .name = "dashboard",
        .synopsis = "[flags]",
        .summary = "Print a link that opens the dashboard and signs you in",
        .details = "The link holds your token, so keep it to yourself.",
        .examples = "  xdg-open \"$(jobsubmit dashboard)\"",
        .tables = {COMMON},
        .run = command_dashboard,
    },
    {
        .name = "nodes",
        .synopsis = "[flags] [NODE]",
        .summary = "List the nodes, or show one",
        .examples = "  jobsubmit nodes\n  jobsubmit nodes gpu-2",
        .tables = {COMMON},
        .most_words = 1,
        .run = command_nodes,
    },
    {
        .name = "nodes drain",
        .synopsis = "[flags] NODE...",
        .summary = "Give nodes no new jobs; those that run go on, or are requeued",
        .examples =
            "  jobsubmit nodes drain gpu-2\n  jobsubmit nodes drain gpu-2 --gpu 3 --requeue",
        .tables = {node_flags, drain_flags, COMMON},
        SOME_WORDS,
        .run = command_nodes_drain,
    },
    {
        .name = "nodes resume",
        .synopsis = "[flags] NODE...",
        .summary = "Give drained nodes jobs again",
        .examples = "  jobsubmit nodes resume gpu-2",
        .tables = {node_flags, COMMON},
        SOME_WORDS,
        .run = command_nodes_resume,
    },
    {
        .name = "nodes delete",
        .synopsis = "[flags] NODE...",
        .summary = "Forget nodes that are gone for good",
        .examples = "  jobsubmit nodes delete gpu-2",
        .tables = {COMMON},
        SOME_WORDS,
        .run = command_nodes_delete,
    },
    {
        .name = "queue",
        .synopsis = "[flags]",
        .summary = "The same as `queue list`",
        .examples = "  jobsubmit queue",
        .tables = {COMMON},
        .run = command_queue_list,
    },
    {
        .name = "queue list",
        .synopsis = "[flags]",
        .summary = "List the queues",
        .examples = "  jobsubmit queue list",
        .tables = {COMMON},
        .run = command_queue_list,
    },
    {
        .name = "queue show",
        .synopsis = "[flags] QUEUE",
        .summary = "Show a queue's limits and defaults",
        .examples = "  jobsubmit queue show default",
        .tables = {COMMON},
        ONE_WORD,
        .run = command_queue_show,
    },
    {
        .name = "queue set",
        .synopsis = "[flags] QUEUE",
        .summary = "Make a queue, or change its settings",
        .details = "Settings that you do not name stay as they are. The value none clears one.",
        .examples = "  jobsubmit queue set short --max-time-limit 1h --owner-limit gpus=2\n"
                    "  jobsubmit queue set default --weight ada=2 --limit queued=none",
        .tables = {queue_flags, COMMON},
        ONE_WORD,
        .run = command_queue_set,
    },
    {
        .name = "queue delete",
        .synopsis = "[flags] QUEUE",
        .summary = "Remove a queue",
        .examples = "  jobsubmit queue delete short",
        .tables = {COMMON},
        ONE_WORD,
        .run = command_queue_delete,
    },
    {
        .heading = "The service",
        .name = "up",
        .synopsis = "[flags]",
        .summary = "Start a whole service on this machine",
        .details =
            "It runs a private PostgreSQL, the server and one worker, and restarts any that dies. "
            "Jobs run as you. Without --sandbox they can read the admin token, so then share it "
            "only with people whom you trust.",
        .examples = "  jobsubmit up --detach\n  jobsubmit up --dir /srv/jobs --listen 0.0.0.0:8642 "
                    "--no-worker",
        .tables = {dir_flags, up_flags, server_flags, worker_flags, json_flags},
        .forwarded = {server_flags, worker_flags},
        .run = command_up,
    },
    {
        .name = "down",
        .synopsis = "[flags]",
        .summary = "Stop that service, keeping its jobs",
        .details = "Running jobs go on, and the next `up` takes them back.",
        .examples = "  jobsubmit down",
        .tables = {dir_flags, json_flags},
        .run = command_down,
    },
    {
        .name = "backup",
        .synopsis = "[flags] FILE",
        .summary = "Save a service's jobs, files, tokens and secret key",
        .details = "The service may be running. FILE appears, or replaces an earlier backup, only "
                   "once it is whole. Whoever reads it can read every job's secrets.",
        .examples = "  jobsubmit backup jobs.backup\n"
                    "  jobsubmit backup --database postgresql:///jobs --secret-key-file key FILE",
        .tables = {dir_flags, backup_flags, json_flags},
        ONE_WORD,
        .run = command_backup,
    },
    {
        .name = "restore",
        .synopsis = "[flags] FILE",
        .summary = "Bring a backup back, into an empty database",
        .details =
            "It replaces nothing. To take `up` back to a backup, or to the newest PostgreSQL that "
            "is installed, stop it and move its folder `postgres` aside, as the last two lines "
            "below do.",
        .examples =
            "  jobsubmit restore --dir /srv/jobs jobs.backup\n"
            "  jobsubmit restore --database postgresql:///empty --secret-key-file key FILE\n"
            "  jobsubmit down && jobsubmit backup jobs.backup\n"
            "  mv DIR/postgres DIR/postgres.old && jobsubmit restore jobs.backup",
        .tables = {dir_flags, backup_flags, json_flags},
        ONE_WORD,
        .run = command_restore,
    },
    {
        .name = "login",
        .synopsis = "[flags] URL[,URL]",
        .summary = "Save a server and your token for later commands",
        .examples = "  jobsubmit login https://jobs.example.org\n"
                    "  jobsubmit login --ca-file ca.pem https://a:8642,https://b:8642",
        .tables = {login_flags, json_flags},
        ONE_WORD,
        .run = command_login,
    },
    {
        .name = "logout",
        .synopsis = "[flags]",
        .summary = "Forget them",
        .examples = "  jobsubmit logout",
        .tables = {json_flags},
        .run = command_logout,
    },
    {
        .name = "token",
        .synopsis = "[flags]",
        .summary = "Print your token",
        .examples =
            "  curl -H \"Authorization: Bearer $(jobsubmit token)\" http://127.0.0.1:8642/jobs",
        .tables = {COMMON},
        .run = command_token,
    },
    {
        .name = "token create",
        .synopsis = "[flags]",
        .summary = "Make a token, which is shown only this once",
        .examples = "  jobsubmit token create --owner ada --expires-in 90d\n"
                    "  jobsubmit token create --role worker --owner gpu-2 > worker-token",
        .tables = {token_flags, COMMON},
        .run = command_token_create,
    },
    {
        .name = "token list",
        .synopsis = "[flags]",
        .summary = "List the tokens",
        .examples = "  jobsubmit token list",
        .tables = {COMMON},
        .run = command_token_list,
    },
    {
        .name = "token revoke",
        .synopsis = "[flags] ID...",
        .summary = "End tokens at once",
        .examples = "  jobsubmit token revoke \"$id\"",
        .tables = {COMMON},
        SOME_WORDS,
        .run = command_token_revoke,
    },
    {
        .heading = "Your shell",
        .name = "completion",
        .synopsis = "bash|zsh|fish",
        .summary = "Print the script that completes commands, flags and jobs",
        .details = "Put your shell's line in ~/.bashrc, in ~/.zshrc after compinit, or in "
                   "~/.config/fish/config.fish.",
        .examples = "  source <(jobsubmit completion bash)\n"
                    "  source <(jobsubmit completion zsh)\n"
                    "  jobsubmit completion fish | source",
        ONE_WORD,
        .run = command_completion,
    },
    {
        .name = "manual",
        .synopsis = "DIR",
        .summary = "Write the man pages into a folder",
        .examples = "  jobsubmit manual ~/.local/share/man/man1 && man jobsubmit run",
        ONE_WORD,
        .run = command_manual,
    },
    {0},
};
