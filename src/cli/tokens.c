/* `jobsubmit token`, `dashboard`, `login` and `logout`. */
#include "cli/commands.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/bindings.h"
#include "cli/describe.h"
#include "cli/endpoint.h"
#include "cli/remote.h"
#include "cli/table.h"

static const struct binding token_bindings[] = {
    {"role", "role", BIND_VALUE},
    {"owner", "owner", BIND_VALUE},
    {"account", "account", BIND_VALUE},
    {"expires-in", "expires_in", BIND_VALUE},
    {0},
};

static void print_one(const char *key, const char *value) {
    OWNED(drop_json) json_t *json = json_pack("{s:o}", key, json_text(value));
    print_json(json);
}

bool command_token(struct cli *cli, struct error *err) {
    if (!endpoint_find(&cli->options.connection, &cli->endpoint, err))
        return false;
    if (!cli->endpoint.token)
        return fail(err, ERROR_NOT_FOUND,
                    "You have no token for %s. Get one from its admin, and save it with `jobsubmit "
                    "login %s`.",
                    cli->endpoint.url, cli->endpoint.url);
    if (cli->options.json)
        print_one("token", cli->endpoint.token);
    else
        print_verbatim(stdout, PLAIN, 0, cli->endpoint.token);
    return true;
}

bool command_token_create(struct cli *cli, struct error *err) {
    OWNED(drop_json) json_t *request = json_pack("{s:s}", "role", "user");
    OWNED(drop_json) json_t *token = NULL;
    if (!bindings_apply(cli, token_bindings, request, err))
        return false;
    if (!cli->options.token.owner && text_equal(member(request, "role"), "user"))
        return fail_usage(err, "Say whose token it is: `jobsubmit token create --owner NAME`.");
    if (!remote_call(cli, "POST", request, &token, err, "/tokens"))
        return fail_naming_flag(cli, token_bindings, err);
    if (cli->options.json) {
        print_json(token);
        return true;
    }
    OWNED(drop_memory) char *id = member_list(token, "id");
    print_verbatim(stdout, PLAIN, 0, member(token, "token"));
    say("That is %s's %s token, and it cannot be shown again. To end it: `jobsubmit token revoke "
        "%s`.",
        member(token, "owner"), member(token, "role"), id);
    return true;
}

bool command_token_list(struct cli *cli, struct error *err) {
    OWNED(drop_json) json_t *reply = NULL;
    if (!remote_list(cli, "/tokens", "tokens", 0, &reply, err))
        return false;
    if (cli->options.json) {
        print_json(reply);
        return true;
    }
    OWNED(table_clear)
    struct table table = table_new("ID\tOWNER\tROLE\tACCOUNT?\tCREATED?\tEXPIRES");
    const json_t *token;
    EACH(token, reply, "tokens") {
        int64_t expiry = member_time(token, "expires_at");
        table_add_owned(&table, member_list(token, "id"));
        table_add_text(&table, member(token, "owner"));
        table_add_text(&table, member(token, "role"));
        table_add_text(&table, member(token, "account"));
        table_add_text(&table, describe_time(member_time(token, "created_at")).text);
        table_add_text(&table, expiry ? describe_time(expiry).text : "never");
    }
    table_print(&table);
    if (table.count == table.columns)
        say("No token has been made yet. Make one with `jobsubmit token create --owner NAME`.");
    return true;
}

bool command_token_revoke(struct cli *cli, struct error *err) {
    for (size_t i = 0; i < cli->arguments.words.count; i++) {
        const char *id = cli->arguments.words.items[i];
        if (!remote_call(cli, "DELETE", NULL, NULL, err, "/tokens/%s", id))
            return false;
        if (cli->options.json)
            print_one("revoked", id);
        else
            print_paragraph(stdout, 0, "Token %s is revoked.", id);
    }
    return true;
}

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
        print_one("url", link.data);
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
        print_one("url", endpoint->url);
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
        print_one("removed", removed ? path : NULL);
    else
        puts(removed ? "Logged out. The token itself stays valid until it is revoked."
                     : "No login was saved.");
    return true;
}
