/* `jobsubmit list`. */
#include "cli/commands.h"

#include <string.h>

#include "base/text.h"
#include "cli/describe.h"
#include "cli/remote.h"
#include "cli/table.h"

#define NAME_WIDTH 24

static bool build_query(struct cli *cli, struct buffer *path, struct error *err) {
    const struct options *options = &cli->options;
    OWNED(drop_memory) char *parent = NULL;
    if (options->list.limit < 1)
        return fail_usage(err, "--limit must be at least 1. For every job, use --all.");
    if (options->list.parent && !remote_find_job(cli, options->list.parent, &parent, err))
        return false;
    buffer_add_text(path, "/jobs");
    query_add(path, "state", options->list.state);
    query_add(path, "mine", options->list.mine ? "true" : NULL);
    query_add(path, "owner", options->list.owner);
    query_add(path, "queue", options->job.queue);
    query_add(path, "name", options->job.name);
    query_add(path, "parent", parent);
    query_add(path, "node", options->list.node);
    query_add(path, "warning", options->list.warning);
    for (size_t i = 0; i < options->job.metadata.count; i++) {
        const char *pair = options->job.metadata.items[i], *equals = strchr(pair, '=');
        if (!equals)
            return fail_usage(err, "--metadata takes KEY=VALUE, not \"%s\".", pair);
        OWNED(drop_memory) char *key = xasprintf("metadata.%.*s", (int)(equals - pair), pair);
        query_add(path, key, equals + 1);
    }
    return true;
}

/* The one thing most worth knowing about the job. */
static void add_note(struct table *table, const json_t *job) {
    const json_t *warning = json_array_get(json_object_get(job, "warnings"), 0);
    const json_t *waiting = json_object_get(job, "waiting");
    const json_t *failure = json_object_get(job, "failure");
    OWNED(drop_memory) char *nodes = member_list(job, "node_names");
    if (warning)
        table_add(table, YELLOW, "! %s: %s", member(warning, "code"),
                  member(text_equal(member(warning, "code"), "long_wait") && json_is_object(waiting)
                             ? waiting
                             : warning,
                         "message"));
    else if (json_is_object(waiting))
        table_add(table, PLAIN, "%s: %s", member(waiting, "reason"), member(waiting, "message"));
    else if (json_is_object(failure))
        table_add_text(table, member(failure, "message"));
    else
        table_add(table, DIM, "%s%s", *nodes ? "on " : "", nodes);
}

static bool has_several_owners(const json_t *reply) {
    const json_t *first = json_array_get(json_object_get(reply, "jobs"), 0), *job;
    EACH(job, reply, "jobs") {
        if (!text_equal(member(job, "owner"), member(first, "owner")))
            return true;
    }
    return false;
}

static void print_jobs(const json_t *reply) {
    OWNED(table_clear)
    struct table table = table_new("ID\tNAME\tOWNER\tSTATE\tCPUS\tGPUS\tAGE\tRAN\tNOTE");
    bool with_owners = has_several_owners(reply);
    const json_t *job, *warned = NULL;
    EACH(job, reply, "jobs") {
        const json_t *spec = json_object_get(job, "spec");
        const json_t *resources = json_object_get(spec, "resources");
        int64_t gpus = json_get_thousandths(resources, "gpus");
        const char *name = json_get_text(job, "name");
        OWNED(drop_memory) char *command = describe_entrypoint(spec);
        OWNED(drop_memory) char *short_command = text_shorten(command, NAME_WIDTH);
        table_add(&table, PLAIN, "%.8s", member(job, "id"));
        if (name)
            table_add_owned(&table, text_shorten(name, 2 * NAME_WIDTH));
        else
            table_add(&table, DIM, "%s", short_command);
        table_add_text(&table, with_owners ? member(job, "owner") : NULL);
        table_add(&table, state_colour(member(job, "state")), "%s", member(job, "state"));
        table_add_text(&table, format_amount(json_get_thousandths(resources, "cpus")).text);
        table_add_text(&table, gpus ? format_amount(gpus).text : NULL);
        table_add_text(&table, describe_age(member_time(job, "submitted_at")).text);
        table_add_text(&table, describe_run_time(job).text);
        add_note(&table, job);
        if (!warned && !json_get_bool(job, "done") &&
            json_array_size(json_object_get(job, "warnings")))
            warned = job;
    }
    table_print(&table);
    if (warned)
        say("A job marked ! needs a look: `jobsubmit why %.8s`.", member(warned, "id"));
}

bool command_list(struct cli *cli, struct error *err) {
    OWNED(buffer_clear) struct buffer path = {0};
    OWNED(drop_json) json_t *reply = NULL;
    int64_t limit = cli->options.list.all ? 0 : cli->options.list.limit;
    if (!build_query(cli, &path, err) || !remote_list(cli, path.data, "jobs", limit, &reply, err))
        return false;
    if (cli->options.json) {
        print_json(reply);
        return true;
    }
    print_jobs(reply);
    if (json_get_text(reply, "next"))
        say("These are the newest %lld; --limit or --all shows more.", (long long)limit);
    else if (json_array_size(json_object_get(reply, "jobs")) == 0)
        say("%s", strchr(path.data, '?')
                      ? "No job matches."
                      : "There are no jobs yet. Try `jobsubmit run -- echo hello`.");
    return true;
}
