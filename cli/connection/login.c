/* Signing in: `jobsubmit login` and `logout` for the CLI, and `dashboard` for a browser. */
#include "cli/commands.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/connection/endpoint.h"
#include "cli/connection/remote.h"
#include "cli/terminal/terminal.h"

bool command_dashboard(struct cli *cli, struct error *err) {
    /* This finds a server that answers, and shows that it takes the token. */
    if (!remote_get(cli, NULL, err, "/queues?limit=1"))
        return false;
    OWNED(buffer_clear) struct buffer link = {0};
    buffer_printf(&link, "%s/", client_url(cli->client));
    if (cli->endpoint.token) {
        buffer_add_text(&link, "#token=");
        text_add_url_part(&link, text_trim(cli->endpoint.token));
    }
    if (cli->options.json)
        print_json_member("url", link.data);
    else
        print_verbatim(stdout, PLAIN, 0, link.data);
    if (cli->endpoint.token && isatty(STDOUT_FILENO))
        say("The link holds your token, so keep it to yourself.");
    return true;
}

static bool ask_for_token(struct endpoint *endpoint, struct error *err) {
    OWNED(drop_memory) char *typed = NULL;
    OWNED(buffer_clear) struct buffer piped = {0};
    if (isatty(STDIN_FILENO))
        typed = xstrdup(getpass("Token (not shown as you type): "));
    else if (!fd_read(STDIN_FILENO, 64 * KIB, &piped, err) ||
             !text_decode(buffer_text(&piped), piped.size, &typed, err))
        return false;
    if (!typed || !*text_trim(typed))
        return fail(err, ERROR_INVALID,
                    "No token was given. The server's admin makes one with `jobsubmit token create "
                    "--owner NAME`.");
    endpoint->token = xstrdup(text_trim(typed));
    return true;
}

static bool try_token(struct cli *cli, struct error *err) {
    struct client *client = endpoint_connect(&cli->endpoint);
    OWNED(drop_json) json_t *reply = NULL;
    bool accepted = client_call(client, "GET", "/jobs?limit=1", NULL, &reply, err);
    client_free(client);
    return accepted;
}

bool command_login(struct cli *cli, struct error *err) {
    struct endpoint *endpoint = &cli->endpoint;
    endpoint->url = xstrdup(cli->arguments.words.items[0]);
    if (!endpoint_add_given(&cli->options.connection, endpoint, err))
        return false;
    /* Trying first shows a wrong URL before a token is typed, and a server that needs none. */
    bool accepted = try_token(cli, err);
    if (!accepted && err->kind == ERROR_UNAUTHORIZED && !endpoint->token)
        accepted = ask_for_token(endpoint, err) && try_token(cli, err);
    OWNED(drop_memory) char *path = login_path();
    if (!accepted || !endpoint_save(endpoint, path, err))
        return fail_prefix(err, "Not logged in. ");
    if (cli->options.json)
        print_json_member("url", endpoint->url);
    else
        print_paragraph(stdout, 0, "Logged in to %s. That is saved in %s.", endpoint->url, path);
    if (getenv("JOBSUBMIT_URL") || getenv("JOBSUBMIT_DIR"))
        say_warning("%s is set, and wins over the login until you unset it.",
                    getenv("JOBSUBMIT_URL") ? "JOBSUBMIT_URL" : "JOBSUBMIT_DIR");
    return true;
}

bool command_logout(struct cli *cli, struct error *err) {
    OWNED(drop_memory) char *path = login_path();
    bool removed = unlink(path) == 0;
    if (!removed && errno != ENOENT)
        return fail_errno(err, "Cannot remove %s", path);
    if (cli->options.json)
        print_json_member("removed", removed ? path : NULL);
    else
        puts(removed ? "Logged out. The token itself stays valid until it is revoked."
                     : "No login was saved.");
    return true;
}
