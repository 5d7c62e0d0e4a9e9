/* `jobsubmit completion SHELL`: the scripts that connect a shell to completion.c. */
#include "cli/commands.h"

#include "base/text.h"
#include "cli/help/completion.h"

/* Bash breaks words at = and :, so the line is split again, and the candidates cut to match. */
static const char bash_script[] =
    "# Completion of jobsubmit in bash.\n"
    "_jobsubmit() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words candidate\n"
    "    read -ra words <<<\"$line\"\n"
    "    [[ $line == *[[:space:]] ]] && words+=('')\n"
    "    local before=${words[-1]%\"$2\"}\n"
    "    COMPREPLY=()\n"
    "    while IFS=$'\\t' read -r candidate _; do\n"
    "        case $candidate in\n"
    "        " COMPLETE_FILES ") compopt -o default ;;\n"
    "        " COMPLETE_FOLDERS ") compopt -o dirnames ;;\n"
    "        *) COMPREPLY+=(\"${candidate#\"$before\"}\") ;;\n"
    "        esac\n"
    "    done < <(\"${1/#\\~/$HOME}\" " COMPLETE_COMMAND " \"${words[@]:1}\" 2>/dev/null)\n"
    "}\n"
    "complete -F _jobsubmit jobsubmit\n";

static const char zsh_script[] =
    "#compdef jobsubmit\n"
    "_jobsubmit() {\n"
    "    local -a lines\n"
    "    lines=(${(f)\"$(${~words[1]} " COMPLETE_COMMAND
    " \"${(@)words[2,CURRENT-1]}\" \"$PREFIX\" 2>/dev/null)\"})\n"
    "    case $lines[-1] in\n"
    "    " COMPLETE_FILES ") compset -P '--[^=]#='; _files ;;\n"
    "    " COMPLETE_FOLDERS ") compset -P '--[^=]#='; _files -/ ;;\n"
    "    *) lines=(${${lines%$'\\t'}/$'\\t'/:}); _describe -V jobsubmit lines ;;\n"
    "    esac\n"
    "}\n"
    "# From a folder of $fpath this file is the function itself; sourced, it registers it.\n"
    "if [[ $funcstack[1] == _jobsubmit ]]; then _jobsubmit; else compdef _jobsubmit jobsubmit; "
    "fi\n";

static const char fish_script[] =
    "# Completion of jobsubmit in fish.\n"
    "function __jobsubmit_complete\n"
    "    set -l words (commandline -opc)\n"
    "    set -l typed (commandline -ct)\n"
    "    set -l program (string replace -r '^~' $HOME -- $words[1])\n"
    "    for line in ($program " COMPLETE_COMMAND " $words[2..] \"$typed\" 2>/dev/null)\n"
    "        switch $line\n"
    "            case " COMPLETE_FILES " " COMPLETE_FOLDERS "\n"
    "                complete -C \"__jobsubmit_no_command $typed\"\n"
    "            case '*'\n"
    "                printf '%s\\n' $line\n"
    "        end\n"
    "    end\n"
    "end\n"
    "complete -c jobsubmit -f -k -a '(__jobsubmit_complete)'\n";

bool command_completion(struct cli *cli, struct error *err) {
    static const char *const scripts[][2] = {
        {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
    const char *shell = cli->arguments.words.items[0];
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        if (text_equal(shell, scripts[i][0])) {
            fputs(scripts[i][1], stdout);
            return true;
        }
    }
    return fail_usage(err, "There is no completion for \"%s\". Choose bash, zsh or fish.", shell);
}
