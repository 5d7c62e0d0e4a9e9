/* `jobsubmit manual DIR`: the man pages of every command, the server and the worker. */
#include "cli/commands.h"

#include "base/files.h"
#include "base/manual.h"
#include "base/process.h"
#include "cli/help/help.h"
#include "cli/terminal/terminal.h"

static const char *const variables[][2] = {
    {"JOBSUBMIT_URL", "The server, or several joined by commas."},
    {"JOBSUBMIT_TOKEN", "Your token."},
    {"JOBSUBMIT_CA_FILE", "The authority that signed the server's certificate."},
    {"JOBSUBMIT_DIR", "The folder of the service that `jobsubmit up` runs."},
    {"JOBSUBMIT_WEBHOOK_SECRET", "Signs the events that --webhook posts."},
    {"NO_COLOR", "Turns colour off."},
};

static void print_main_page(FILE *out) {
    manual_start("jobsubmit", "COMMAND [flags]", PROGRAM_SUMMARY "\n" JOB_WORDS, out);
    manual_add_section("COMMANDS", "", out);
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        if (command->heading)
            fprintf(out, ".SS %s\n", command->heading);
        OWNED(drop_memory) char *page = manual_page_name(command->name);
        OWNED(drop_memory) char *reference = xasprintf("jobsubmit-%s(1)", page);
        manual_add_item(reference, command->summary, out);
    }
    manual_add_section("ENVIRONMENT", "", out);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        manual_add_item(variables[i][0], variables[i][1], out);
    manual_add_section("EXIT STATUS",
                       "0 for success, 1 for a failure, and 2 for wrong usage. `run` and `wait` "
                       "exit as the job did.",
                       out);
    manual_add_section("EXAMPLES", PROGRAM_EXAMPLES, out);
    manual_add_section("SEE ALSO", "jobsubmit-server(1), jobsubmit-worker(1)", out);
}

static bool save_page(const char *dir, const char *name, const char *text, size_t size,
                      struct error *err) {
    OWNED(drop_memory) char *page = manual_page_name(name);
    OWNED(drop_memory) char *path = xasprintf("%s/%s.1", dir, page);
    return file_replace(path, text, size, 0644, false, err);
}

/* With NULL, the page of `jobsubmit` itself. */
static bool write_page(const char *dir, const struct cli_command *command, struct error *err) {
    OWNED(help_clear) struct command_help help = {0};
    OWNED(drop_memory) char *text = NULL;
    size_t size = 0;
    FILE *page = open_memstream(&text, &size);
    if (!page)
        abort();
    if (command) {
        help = help_of(command);
        manual_print(&help.usage, page);
    } else {
        print_main_page(page);
    }
    fclose(page);
    return save_page(dir, command ? help.name : "jobsubmit", text, size, err);
}

/* Each program has its own flags, so it prints its own page. */
static bool write_page_of_program(const char *dir, const char *name, struct error *err) {
    OWNED(drop_memory) char *program = program_beside(name);
    if (!file_exists(program)) {
        say("%s is not installed, so it gets no page.", program);
        return true;
    }
    OWNED(buffer_clear) struct buffer text = {0};
    struct command command = {.argv = (char *[]){program, "--help=man", NULL}};
    int status;
    if (!process_capture(&command, false, &text, &status, err))
        return false;
    if (status != 0)
        return fail(err, ERROR_INTERNAL,
                    "`%s --help=man` failed. Install the same version of all the programs.",
                    program);
    return save_page(dir, name, text.data, text.size, err);
}

bool command_manual(struct cli *cli, struct error *err) {
    const char *dir = cli->arguments.words.items[0];
    if (!*dir)
        return fail_usage(err, "DIR is empty text. For this folder, write a dot.");
    if (!folder_make(dir, 0755, err) || !write_page(dir, NULL, err))
        return false;
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (!write_page(dir, command, err))
            return false;
    return write_page_of_program(dir, "jobsubmit-server", err) &&
           write_page_of_program(dir, "jobsubmit-worker", err);
}
