/* `jobsubmit logs`. The bytes go out as the job wrote them. */
#include "cli/commands.h"

#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/describe.h"
#include "cli/follow.h"
#include "cli/remote.h"

static bool check_flags(const struct options *options, struct error *err) {
    const char *stream = options->logs.stream;
    if (stream && !text_equal(stream, "stdout") && !text_equal(stream, "stderr") &&
        !text_equal(stream, "setup"))
        return fail_usage(err, "--stream is stdout, stderr or setup, not \"%s\".", stream);
    if (options->logs.attempt < 0 || options->logs.tail < -1)
        return fail_usage(err, "--attempt and --tail cannot be negative.");
    return !(options->logs.follow && options->json) ||
           fail_usage(err, "--json prints one document, so it cannot go with --follow.");
}

static bool write_out(void *context, const struct client_reply *reply, const char *data,
                      size_t size) {
    (void)reply;
    *(bool *)context = false;
    return write_all(STDOUT_FILENO, data, size);
}

static json_t *header_number(const struct client_reply *reply, const char *name) {
    const char *text = client_reply_header(reply, name);
    int64_t number;
    return text && text_to_integer(text, &number) ? json_integer(number) : json_null();
}

static void print_as_json(const struct client_reply *reply) {
    OWNED(drop_memory) char *text = text_clean_utf8(buffer_text(&reply->body), reply->body.size);
    OWNED(drop_json)
    json_t *log =
        json_pack("{s:o, s:o, s:o, s:b, s:s}", "attempt", header_number(reply, "X-Attempt"),
                  "start_offset", header_number(reply, "X-Start-Offset"), "next_offset",
                  header_number(reply, "X-Next-Offset"), "complete",
                  text_equal(client_reply_header(reply, "X-Log-Complete"), "true"), "text", text);
    print_json(log);
}

static bool explain_empty_log(struct cli *cli, const char *id, struct error *err) {
    OWNED(drop_json) json_t *job = NULL;
    if (!remote_get(cli, &job, err, "/jobs/%s", id))
        return false;
    const char *state = member(job, "state");
    if (text_equal(state, "queued") || text_equal(state, "preparing")) {
        say("Job %.8s is still %s. To watch it start: `jobsubmit logs -f %.8s`.", id, state, id);
        say_outlook(job, false);
    } else if (!json_get_text(job, "started_at")) {
        say("Job %.8s ended before its command ran. See `jobsubmit why %.8s`.", id, id);
    }
    return true;
}

bool command_logs(struct cli *cli, struct error *err) {
    const struct log_options *options = &cli->options.logs;
    OWNED(drop_memory) char *id = NULL;
    cli->patient = options->follow;
    if (!check_flags(&cli->options, err) ||
        !remote_find_job(cli, cli->arguments.words.items[0], &id, err))
        return false;
    if (options->follow)
        return follow_logs(cli, id, err);

    OWNED(buffer_clear) struct buffer path = {0};
    OWNED(drop_memory) char *attempt = xasprintf("%lld", (long long)options->attempt);
    OWNED(drop_memory) char *tail = xasprintf("%lld", (long long)options->tail);
    buffer_printf(&path, "/jobs/%s/logs", id);
    query_add(&path, "stream", options->stream);
    query_add(&path, "attempt", options->attempt ? attempt : NULL);
    query_add(&path, "tail", options->tail >= 0 ? tail : NULL);
    bool empty = true;
    struct client_request request = {.method = "GET",
                                     .path = path.data,
                                     .sink = cli->options.json ? NULL : write_out,
                                     .context = &empty};
    OWNED(client_reply_clear) struct client_reply reply = {0};
    if (!remote_send(cli, &request, &reply, err)) {
        if (text_equal(err->code, CLIENT_ABANDONED))
            return fail(err, ERROR_INTERNAL, "Cannot write the log to standard output.");
        return empty ? false : fail_prefix(err, "The log above is not whole; try again. ");
    }
    if (cli->options.json)
        print_as_json(&reply);
    return cli->options.json || !empty || cli->options.quiet || explain_empty_log(cli, id, err);
}
