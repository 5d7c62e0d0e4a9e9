/* Where the CLI finds its server and its token. */
#include "cli/connection/endpoint.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *either(const char *flag, const char *variable_name) {
    return flag ? flag : variable(variable_name);
}

static char *user_file(const char *xdg_variable, const char *under_home, const char *name) {
    const char *base = variable(xdg_variable), *home = variable("HOME");
    if (base && *base == '/')
        return xasprintf("%s/jobsubmit/%s", base, name);
    const struct passwd *account = home ? NULL : getpwuid(geteuid());
    return xasprintf("%s/%s/jobsubmit/%s",
                     account ? account->pw_dir
                     : home  ? home
                             : "",
                     under_home, name);
}

char *login_path(void) {
    return user_file("XDG_CONFIG_HOME", ".config", "login.json");
}

char *latest_up_link(void) {
    return user_file("XDG_STATE_HOME", ".local/state", "up");
}

char *service_folder(const char *flag) {
    const char *given = either(flag, "JOBSUBMIT_DIR");
    return given ? path_absolute(given) : path_data_folder();
}

static bool endpoint_load(const char *path, struct endpoint *out, struct error *err) {
    OWNED(buffer_clear) struct buffer text = {0};
    OWNED(drop_json) json_t *saved = NULL;
    if (!file_read(path, MIB, &text, err))
        return false;
    if (!json_parse(buffer_text(&text), text.size, &saved, err) || !json_get_text(saved, "url"))
        return fail(err, ERROR_INVALID,
                    "%s is damaged. Run `jobsubmit login URL` again, or `jobsubmit logout`.", path);
    *out = (struct endpoint){.url = xstrdup(json_get_text(saved, "url")),
                             .token = xstrdup(json_get_text(saved, "token")),
                             .ca_file = xstrdup(json_get_text(saved, "ca_file"))};
    return true;
}

bool endpoint_save(const struct endpoint *endpoint, const char *path, struct error *err) {
    OWNED(drop_json)
    json_t *saved = json_pack("{s:o, s:o, s:o}", "url", json_text(endpoint->url), "token",
                              json_text(endpoint->token), "ca_file", json_text(endpoint->ca_file));
    OWNED(drop_memory) char *text = json_to_text(saved);
    OWNED(drop_memory) char *folder = path_parent(path);
    return folder_make(folder, 0700, err) &&
           file_replace(path, text, strlen(text), 0600, true, err);
}

bool endpoint_of_dir(const char *dir, struct endpoint *out) {
    OWNED(drop_memory) char *path = path_join(dir, ENDPOINT_FILE);
    struct error err;
    if (!endpoint_load(path, out, &err))
        return false;
    out->local_dir = realpath(dir, NULL);
    return true;
}

static bool endpoint_of_login(struct endpoint *out, struct error *err) {
    OWNED(drop_memory) char *path = login_path();
    if (!file_exists(path))
        return fail(err, ERROR_NOT_FOUND, "No login is saved.");
    return endpoint_load(path, out, err);
}

static bool endpoint_of_local(struct endpoint *out) {
    OWNED(drop_memory) char *dir = service_folder(NULL);
    OWNED(drop_memory) char *link = latest_up_link();
    return endpoint_of_dir(dir, out) || (!variable("JOBSUBMIT_DIR") && endpoint_of_dir(link, out));
}

static bool fail_without_server(struct error *err) {
    OWNED(drop_memory) char *dir = service_folder(NULL);
    OWNED(drop_memory) char *path = path_join(dir, ENDPOINT_FILE);
    if (file_exists(path))
        return fail(err, ERROR_UNAVAILABLE,
                    "The service in %s is another user's. Ask them for its URL and a token, and "
                    "run `jobsubmit login URL`.",
                    dir);
    if (variable("JOBSUBMIT_DIR"))
        return fail(err, ERROR_UNAVAILABLE,
                    "No service is running in %s, which JOBSUBMIT_DIR names. Start it with "
                    "`jobsubmit up --detach`.",
                    dir);
    return fail(err, ERROR_UNAVAILABLE,
                "No service is running here, and no server is named. Start one with `jobsubmit up "
                "--detach`, or use your team's with `jobsubmit login URL`.");
}

static bool serves_all(const struct endpoint *saved, const char *urls) {
    OWNED(strings_clear) struct strings known = {0};
    OWNED(strings_clear) struct strings wanted = {0};
    client_split_urls(saved->url, &known);
    client_split_urls(urls, &wanted);
    for (size_t i = 0; i < wanted.count; i++)
        if (!strings_contain(&known, wanted.items[i]))
            return false;
    return true;
}

static void endpoint_of_url(const char *url, struct endpoint *out) {
    struct error err;
    if (!endpoint_of_login(out, &err) || !serves_all(out, url)) {
        endpoint_clear(out);
        if (endpoint_of_local(out) && !serves_all(out, url))
            endpoint_clear(out);
    }
    free(out->url);
    out->url = xstrdup(url);
}

static void replace(char **target, char *value) {
    free(*target);
    *target = value;
}

bool endpoint_add_given(const struct connection_options *options, struct endpoint *endpoint,
                        struct error *err) {
    OWNED(drop_memory) char *token = NULL;
    if (!options->token_file)
        token = xstrdup(variable("JOBSUBMIT_TOKEN"));
    else if (!file_read_text(options->token_file, &token, err))
        return false;
    if (token)
        replace(&endpoint->token, xstrdup(text_trim(token)));
    const char *ca_file = either(options->ca_file, "JOBSUBMIT_CA_FILE");
    if (ca_file && access(ca_file, R_OK) != 0)
        return fail_errno(err, "Cannot read the CA file %s", ca_file);
    if (ca_file)
        replace(&endpoint->ca_file, path_absolute(ca_file));
    return true;
}

/* A job's JOBSUBMIT_URL is one URL, for curl's sake; JOBSUBMIT_SERVERS has the others after it. */
static const char *with_other_servers(const char *url) {
    const char *all = variable("JOBSUBMIT_SERVERS");
    return all && text_starts_with(all, url) && all[strlen(url)] == ',' ? all : url;
}

bool endpoint_find(const struct connection_options *options, struct endpoint *out,
                   struct error *err) {
    const char *url = either(options->url, "JOBSUBMIT_URL");
    if (url) {
        endpoint_of_url(with_other_servers(url), out);
    } else if (variable("JOBSUBMIT_DIR")) {
        if (!endpoint_of_local(out))
            return fail_without_server(err);
    } else if (!endpoint_of_login(out, err)) {
        if (err->kind != ERROR_NOT_FOUND)
            return false;
        if (!endpoint_of_local(out))
            return fail_without_server(err);
    }
    return endpoint_add_given(options, out, err);
}

struct client *endpoint_connect(const struct endpoint *endpoint) {
    return client_new(&(struct client_options){endpoint->url, endpoint->token, endpoint->ca_file});
}

void endpoint_clear(struct endpoint *endpoint) {
    free(endpoint->url);
    free(endpoint->token);
    free(endpoint->ca_file);
    free(endpoint->local_dir);
    *endpoint = (struct endpoint){0};
}
