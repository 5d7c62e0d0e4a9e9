/* jobsubmit: the command-line client. */
#include <locale.h>

#include "cli/cli.h"

/* libcurl loads GnuTLS for protocols that we never speak, and starting it takes 2 ms. This is how
 * GnuTLS lets a program leave that to whoever uses it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int _gnutls_global_init_skip(void) {
    return 1;
}

int main(int argc, char **argv) {
    /* The API's text is UTF-8 whatever the user's locale, and tables measure it. */
    setlocale(LC_CTYPE, "C.UTF-8");
    return cli_main(argc, argv);
}
