/* Finding the command, reading its flags, running it, and the exit status. */
#include "cli/cli.h"

#include <string.h>

#include "base/text.h"
#include "cli/connection/endpoint.h"
#include "cli/connection/find_job.h"
#include "cli/connection/find_pipeline.h"
#include "cli/help/completion.h"
#include "cli/help/help.h"
#include "cli/inside/shell_host.h"
#include "cli/terminal/terminal.h"

/* The place of the command's name: flags such as --url may stand before it. */
static int find_name(int argc, char **argv) {
    const struct flag *const common[] = {connection_flags, json_flags, NULL};
    int place = 1;
    while (place < argc && text_starts_with(argv[place], "--")) {
        const struct flag *flag = flag_named(common, argv[place] + 2);
        if (!flag && !strchr(argv[place], '='))
            break;
        place += flag && flag->type != FLAG_SWITCH ? 2 : 1;
    }
    return place;
}

/* Takes the command's name out of argv, and leaves the rest in `rest`. */
static bool find_command(int argc, char **argv, int place, const struct cli_command **out,
                         struct strings *rest, struct error *err) {
    OWNED(drop_memory)
    char *two_words = place + 1 < argc ? xasprintf("%s %s", argv[place], argv[place + 1]) : NULL;
    const struct cli_command *command = command_named(two_words);
    int words = command ? 2 : 1;
    if (!command)
        command = command_named(argv[place]);
    if (!command) {
        const char *likely = likely_command(argv[place]);
        return likely ? fail_usage(err, "Unknown command \"%s\". Did you mean `jobsubmit %s`?",
                                   argv[place], likely)
                      : fail_usage(err, "Unknown command \"%s\". See `jobsubmit --help`.",
                                   argv[place]);
    }
    for (int i = 0; i < argc; i++)
        if (i < place || i >= place + words)
            strings_add(rest, argv[i]);
    *out = command;
    return true;
}

static bool check_words(struct cli *cli, struct error *err) {
    const struct cli_command *command = cli->command;
    struct strings *words = &cli->arguments.words;
    /* In `rerun -- JOB`, the dashes only keep a name from being read as a flag. */
    if (!command->takes_command || (command->least_words > words->count &&
                                    command->least_words == cli->arguments.command.count)) {
        strings_extend(words, &cli->arguments.command);
        strings_clear(&cli->arguments.command);
    }
    if (words->count < command->least_words)
        return fail_usage(err, "An argument is missing. Usage: jobsubmit %s %s", command->name,
                          command->synopsis);
    if (words->count <= command->most_words)
        return true;
    OWNED(drop_memory) char *two_words = xasprintf("%s %s", command->name, words->items[0]);
    const char *likely = likely_command(two_words);
    if (likely && strchr(likely, ' ') && !strchr(command->name, ' '))
        return fail_usage(err, "Unknown command \"%s\". Did you mean `jobsubmit %s`?", two_words,
                          likely);
    if (text_equal(command->name, "list"))
        return fail_usage(err,
                          "Unexpected argument \"%s\". Choose jobs with --name or --state, or see "
                          "one with `jobsubmit status JOB`.",
                          words->items[0]);
    return fail_usage(err, "Unexpected argument \"%s\". See `jobsubmit %s --help`.",
                      words->items[command->most_words], command->name);
}

static bool fail_before_dashes(const char *name, const char *synopsis, const char *word,
                               struct error *err) {
    const char *ending = strrchr(word, '.');
    if (text_equal(ending, ".yaml") || text_equal(ending, ".yml") || text_equal(ending, ".json"))
        return fail_usage(err, "Unexpected argument \"%s\". A job file goes after -f: `%s -f %s`",
                          word, name, word);
    return fail_usage(err,
                      "Unexpected argument \"%s\". A command goes after two dashes: "
                      "`%s %s`",
                      word, name, synopsis);
}

static bool read_arguments(struct cli *cli, const struct strings *argv, struct error *err) {
    const struct cli_command *command = cli->command;
    OWNED(help_clear) struct command_help help = help_of(command);
    bool parsed = flags_parse(&help.usage, (int)argv->count, argv->items, &cli->options,
                              &cli->arguments, err);
    /* Without "--", the command's own flags would be taken for ours. */
    if (command->takes_command && cli->arguments.words.count > command->most_words)
        return fail_before_dashes(help.name, command->synopsis,
                                  cli->arguments.words.items[command->most_words], err);
    if (!parsed)
        err->code = CODE_USAGE;
    return parsed && check_words(cli, err);
}

static void report_failure(struct cli *cli, const struct error *err) {
    say_error("%s", err->message);
    if (cli->exit_code == 0)
        cli->exit_code = text_equal(err->code, CODE_USAGE)            ? EXIT_USAGE
                         : cli->command && cli->command->exits_as_job ? EXIT_NO_JOB_STATUS
                                                                      : EXIT_FAILURE;
}

void cli_run_on_jobs(struct cli *cli, bool (*run)(struct cli *, const char *id, struct error *)) {
    for (size_t i = 0; i < cli->arguments.words.count; i++) {
        struct error err;
        OWNED(drop_memory) char *id = NULL;
        if (find_job(cli, cli->arguments.words.items[i], &id, &err) && run(cli, id, &err))
            continue;
        report_failure(cli, &err);
        if (err.kind == ERROR_UNAVAILABLE || err.kind == ERROR_UNAUTHORIZED)
            return;
    }
}

static bool dispatch(struct cli *cli, struct error *err) {
    const struct cli_command *command = cli->command;
    const struct strings *words = &cli->arguments.words;
    if (command->run_on_pipeline && words->count == 1 && pipeline_id_is_valid(words->items[0]))
        return command->run_on_pipeline(cli, words->items[0], err);
    if (command->run)
        return command->run(cli, err);
    if (command->run_on_job)
        cli_run_on_jobs(cli, command->run_on_job);
    return true;
}

static int run_command(int argc, char **argv, int place) {
    struct cli cli = {.options = {.logs = {.tail = -1, .rank = -1},
                                  .list.limit = LIMIT_NOT_GIVEN,
                                  .pool = pool_defaults}};
    struct error err;
    OWNED(strings_clear) struct strings rest = {0};
    if (!find_command(argc, argv, place, &cli.command, &rest, &err) ||
        !read_arguments(&cli, &rest, &err) || !dispatch(&cli, &err))
        report_failure(&cli, &err);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        error_set_errno(&err, "Cannot write to standard output");
        report_failure(&cli, &err);
    }
    client_free(cli.client);
    endpoint_clear(&cli.endpoint);
    arguments_clear(&cli.arguments);
    if (cli.command)
        options_clear(&cli.options, cli.command->tables, cli.command->forwarded);
    return cli.exit_code;
}

int cli_main(int argc, char **argv) {
    if (argc > 2 && text_equal(argv[1], COMPLETE_COMMAND)) {
        completion_print(argv + 2, (size_t)argc - 2);
        return 0;
    }
    if (argc > 1 && text_equal(argv[1], SHELL_HOST_COMMAND))
        return text_equal(argv[2], SHELL_TETHER_WORD) ? shell_tether_run() : shell_host_run();
    int place = find_name(argc, argv);
    if (place >= argc) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[place];
    if (text_equal(name, "--version") || text_equal(name, "version")) {
        puts("jobsubmit " JOBSUBMIT_VERSION);
        return 0;
    }
    if (!text_equal(name, "help") && !text_equal(name, "--help") && !text_equal(name, "-h"))
        return run_command(argc, argv, place);
    if (place + 1 == argc) {
        help_print_overview(stdout);
        return 0;
    }
    /* `help run` is `run --help`. */
    memmove(argv + place, argv + place + 1, (size_t)(argc - place - 1) * sizeof *argv);
    argv[argc - 1] = "--help";
    return run_command(argc, argv, place);
}
