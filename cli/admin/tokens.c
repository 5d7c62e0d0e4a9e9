/* `jobsubmit token`. */
#include "cli/commands.h"

#include "base/text.h"
#include "cli/bindings.h"
#include "cli/connection/endpoint.h"
#include "cli/connection/remote.h"
#include "cli/show/describe.h"
#include "cli/terminal/table.h"

static const struct binding token_bindings[] = {
    {"role", "role", BIND_VALUE},
    {"owner", "owner", BIND_VALUE},
    {"account", "account", BIND_VALUE},
    {"node", "node", BIND_VALUE},
    {"expires-in", "expires_in", BIND_VALUE},
    {0},
};

bool command_token(struct cli *cli, struct error *err) {
    if (!endpoint_find(&cli->options.connection, &cli->endpoint, err))
        return false;
    if (!cli->endpoint.token)
        return fail(err, ERROR_NOT_FOUND,
                    "You have no token for %s. Get one from its admin, and save it with `jobsubmit "
                    "login %s`.",
                    cli->endpoint.url, cli->endpoint.url);
    if (cli->options.json)
        print_json_member("token", cli->endpoint.token);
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
    struct table table = table_new("ID\tOWNER\tROLE\tACCOUNT?\tNODE?\tCREATED?\tEXPIRES");
    const json_t *token;
    EACH(token, reply, "tokens") {
        int64_t expiry = member_time(token, "expires_at");
        table_add_owned(&table, member_list(token, "id"));
        table_add_text(&table, member(token, "owner"));
        table_add_text(&table, member(token, "role"));
        table_add_text(&table, member(token, "account"));
        table_add_text(&table, member(token, "node"));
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
            return err->kind == ERROR_NOT_FOUND &&
                   fail(err, ERROR_NOT_FOUND,
                        "There is no token %.64s; `jobsubmit token list` lists their ids.", id);
        if (cli->options.json)
            print_json_member("revoked", id);
        else
            print_paragraph(stdout, 0, "Token %s is revoked.", id);
    }
    return true;
}
