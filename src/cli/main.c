/* jobsubmit: the command-line client. */
#include <locale.h>

#include "cli/cli.h"

int main(int argc, char **argv) {
    /* The API's text is UTF-8 whatever the user's locale, and tables measure it. */
    setlocale(LC_CTYPE, "C.UTF-8");
    return cli_main(argc, argv);
}
