/* Help, from the command table. */
#include "cli/help/help.h"

#include "base/text.h"
#include "cli/terminal/terminal.h"

#define SUMMARY_COLUMN 17

void help_print_overview(FILE *out) {
    fputs("Usage: jobsubmit COMMAND [flags]\n\n", out);
    print_paragraph(out, 0, PROGRAM_SUMMARY);
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        if (command->heading) {
            fputc('\n', out);
            print_text(out, BOLD, "%s:", command->heading);
            fputc('\n', out);
        }
        OWNED(drop_memory) char *label = xasprintf("  %s", command->name);
        print_labelled(out, PLAIN, label, SUMMARY_COLUMN, "%s", command->summary);
    }
    fputs("\nExamples:\n" PROGRAM_EXAMPLES "\n", out);
    print_paragraph(out, 0, JOB_WORDS "\nFor more: jobsubmit COMMAND --help");
}

const struct cli_command *command_named(const char *name) {
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (text_equal(command->name, name))
            return command;
    return NULL;
}

const char *likely_command(const char *name) {
    static const char *const elsewhere[][2] = {
        {"ls", "list"},           {"ps", "list"},           {"jobs", "list"},
        {"kill", "cancel"},       {"stop", "cancel"},       {"rm", "delete"},
        {"show", "status"},       {"describe", "status"},   {"start", "up"},
        {"retry", "rerun"},       {"drain", "nodes drain"}, {"exec", "run"},
        {"outputs", "download"},  {"get", "download"},      {"watch", "list --watch"},
        {"sweep", "run --sweep"}, {"man", "manual"},        {"tail", "logs"},
    };
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++)
        if (text_equal(name, elsewhere[i][0]))
            return elsewhere[i][1];
    OWNED(drop_memory) const char **names = NULL;
    size_t count = 0;
    for (const struct cli_command *command = cli_commands; command->name; command++)
        *APPEND(names, count) = command->name;
    return text_nearest(name, names, count);
}

static char *describe_command(const struct cli_command *command) {
    struct buffer text = {0};
    buffer_printf(&text, "%s.\n", command->summary);
    if (command->details)
        buffer_printf(&text, "\n%s\n", command->details);
    OWNED(drop_memory) char *prefix = xasprintf("%s ", command->name);
    const char *heading = "\nSee also:\n";
    for (const struct cli_command *other = cli_commands; other->name; other++) {
        if (text_starts_with(other->name, prefix)) {
            buffer_printf(&text, "%s  jobsubmit %-14s %s\n", heading, other->name, other->summary);
            heading = "";
        }
    }
    return buffer_take(&text);
}

struct command_help help_of(const struct cli_command *command) {
    char *name = xasprintf("jobsubmit %s", command->name), *summary = describe_command(command);
    return (struct command_help){
        {name, command->synopsis, summary, command->tables, command->examples, command->forwarded},
        name,
        summary};
}

void help_clear(struct command_help *help) {
    free(help->name);
    free(help->summary);
}
