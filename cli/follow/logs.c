/* `jobsubmit logs`. The bytes go out as the job wrote them. */
#include "cli/commands.h"

#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/connection/find_job.h"
#include "cli/connection/remote.h"
#include "cli/follow/follow.h"
#include "cli/follow/follow_pipeline.h"
#include "cli/follow/rank_lines.h"
#include "cli/show/describe.h"
#include "cli/show/ray_workers.h"

static bool check_worker_flags(const struct log_options *options, struct error *err) {
    bool has_others =
        options->follow || options->tail >= 0 || options->rank >= 0 || options->all_ranks;
    if (options->lists_workers && (has_others || options->worker || options->stream))
        return fail_usage(err, "--workers lists names, and takes only --attempt and --json.");
    return !(options->worker && has_others) ||
           fail_usage(err, "--worker prints all that one has written so far, on any node, so it "
                           "cannot go with --follow, --tail, --rank or --all-ranks.");
}

static bool check_flags(const struct options *options, struct error *err) {
    const char *stream = options->logs.stream;
    if (stream && !text_equal(stream, "stdout") && !text_equal(stream, "stderr") &&
        !text_equal(stream, "setup"))
        return fail_usage(err, "--stream is stdout, stderr or setup, not \"%s\".", stream);
    if (options->logs.attempt < 0 || options->logs.tail < -1 || options->logs.rank < -1)
        return fail_usage(err, "--attempt, --rank and --tail cannot be negative.");
    if (options->logs.rank >= 0 && options->logs.all_ranks)
        return fail_usage(err, "--rank and --all-ranks contradict each other. Keep one.");
    return !(options->logs.follow && options->json) ||
           fail_usage(err, "--json prints one document, so it cannot go with --follow.");
}

static bool check_job(const struct log_options *options, const json_t *job, struct error *err) {
    struct short_text id = describe_id(job);
    if (job_is_sweep(job))
        return fail(err, ERROR_INVALID,
                    "%s is a sweep, and each of its trials has its own log. Name one, as in "
                    "`jobsubmit logs %s/0`; `jobsubmit status %s` lists them.",
                    id.text, id.text, id.text);
    if (options->rank < count_ranks(job))
        return true;
    return count_ranks(job) == 1
               ? fail(err, ERROR_NOT_FOUND, "The job has only one node. Leave out --rank.")
               : fail(err, ERROR_NOT_FOUND, "The job has no rank %lld. Choose from 0 to %lld.",
                      (long long)options->rank, (long long)count_ranks(job) - 1);
}

struct reading {
    struct rank_lines *lines; /* NULL if the bytes go out as they are. */
    bool empty;
};

static bool write_out(void *context, const struct client_reply *reply, const char *data,
                      size_t size) {
    (void)reply;
    struct reading *reading = context;
    reading->empty = false;
    return reading->lines ? rank_lines_add(reading->lines, data, size)
                          : write_all(STDOUT_FILENO, data, size);
}

static json_t *header_number(const struct client_reply *reply, const char *name) {
    const char *text = client_reply_header(reply, name);
    int64_t number;
    return text && text_to_integer(text, &number) ? json_integer(number) : json_null();
}

static void print_as_json(const struct client_reply *reply, int64_t rank) {
    OWNED(drop_memory) char *text = text_clean_utf8(buffer_text(&reply->body), reply->body.size);
    OWNED(drop_json)
    json_t *log =
        json_pack("{s:o, s:o, s:o, s:b, s:s}", "attempt", header_number(reply, "X-Attempt"),
                  "start_offset", header_number(reply, "X-Start-Offset"), "next_offset",
                  header_number(reply, "X-Next-Offset"), "complete",
                  text_equal(client_reply_header(reply, "X-Log-Complete"), "true"), "text", text);
    json_object_set_new(log, "rank", json_integer(rank));
    print_json(log);
}

static void print_text_as_json(const struct buffer *bytes) {
    OWNED(drop_memory) char *text = text_clean_utf8(buffer_text(bytes), bytes->size);
    print_json_member("text", text);
}

static void explain_empty_log(const json_t *job) {
    const char *state = member(job, "state");
    struct short_text id = describe_id(job);
    if (job_is(job, JOB_QUEUED) || job_is(job, JOB_PREPARING)) {
        say("Job %s is still %s. To watch it start: `jobsubmit logs -f %s`.", id.text, state,
            id.text);
        say_wait_status(job, false);
    } else if (!json_get_text(job, "started_at")) {
        say("Job %s ended before its command ran. See `jobsubmit why %s`.", id.text, id.text);
    }
}

static void add_number(struct buffer *path, const char *key, int64_t number, int64_t least) {
    OWNED(drop_memory) char *text = xasprintf("%lld", (long long)number);
    query_add(path, key, number >= least ? text : NULL);
}

static bool print_log(struct cli *cli, const json_t *job, int64_t rank, struct reading *reading,
                      struct error *err) {
    const struct log_options *options = &cli->options.logs;
    OWNED(buffer_clear) struct buffer path = {0};
    buffer_printf(&path, "/jobs/%s/%s", member(job, "id"), options->worker ? "ray/logs" : "logs");
    query_add(&path, "worker", options->worker);
    query_add(&path, "stream", options->stream);
    add_number(&path, "attempt", options->attempt, 1);
    add_number(&path, "tail", options->tail, 0);
    add_number(&path, "rank", rank, 1);
    struct client_request request = {.method = "GET",
                                     .path = path.data,
                                     .sink = cli->options.json ? NULL : write_out,
                                     .context = reading};
    OWNED(client_reply_clear) struct client_reply reply = {0};
    if (options->all_ranks)
        reading->lines = rank_lines_start(STDOUT_FILENO, NULL, rank, count_ranks(job));
    bool whole = remote_send(cli, &request, &reply, err);
    if (!rank_lines_finish(TAKE(reading->lines)) ||
        (!whole && text_equal(err->code, CLIENT_ABANDONED)))
        return fail(err, ERROR_INTERNAL, "Cannot write the log to standard output.");
    if (whole && cli->options.json && options->worker)
        print_text_as_json(&reply.body);
    else if (whole && cli->options.json)
        print_as_json(&reply, rank);
    return whole ||
           (!reading->empty && fail_prefix(err, "The log above is not whole; try again. "));
}

bool command_logs(struct cli *cli, struct error *err) {
    const struct log_options *options = &cli->options.logs;
    OWNED(drop_memory) char *id = NULL;
    OWNED(drop_json) json_t *job = NULL;
    cli->retries_forever = options->follow;
    if (!check_flags(&cli->options, err) || !check_worker_flags(options, err) ||
        !find_job(cli, cli->arguments.words.items[0], &id, err) ||
        !remote_get(cli, &job, err, "/jobs/%s", id) || !check_job(options, job, err))
        return false;
    if (options->lists_workers)
        return ray_workers_list(cli, job, err);
    if (options->follow)
        return follow_logs(cli, job, err);
    struct reading reading = {.empty = true};
    int64_t first = max_i64(options->rank, 0),
            end = options->all_ranks ? count_ranks(job) : first + 1;
    for (int64_t rank = first; rank < end; rank++)
        if (!print_log(cli, job, rank, &reading, err))
            return false;
    if (reading.empty && !options->worker && !cli->options.json && !cli->options.quiet)
        explain_empty_log(job);
    return true;
}

bool command_logs_pipeline(struct cli *cli, const char *id, struct error *err) {
    const struct log_options *options = &cli->options.logs;
    if (!check_flags(&cli->options, err))
        return false;
    if (!options->follow || options->attempt || options->rank >= 0 || options->worker ||
        options->lists_workers)
        return fail_usage(
            err,
            "A whole pipeline's output needs --follow, and takes only --tail, --stream and "
            "--all-ranks. For the rest, name one step; `jobsubmit status %s` lists them.",
            id);
    cli->retries_forever = true;
    return follow_pipeline_logs(cli, id, err);
}
