#include "runtime_env/urls.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "runtime_env/variables.h"

const char *url_credentials_end(const char *authority) {
    return memrchr(authority, '@', strcspn(authority, "/ \t\r\n\"`<>"));
}

char *url_without_credentials(const char *url) {
    const char *scheme_end = strstr(url, "://");
    const char *at = scheme_end ? url_credentials_end(scheme_end + 3) : NULL;
    return at ? xasprintf("%.*s%s", (int)(scheme_end + 3 - url), url, at + 1) : xstrdup(url);
}

char *file_url_path(const char *url) {
    const char *at = url + strlen("file:");
    if (text_starts_with(at, "//"))
        at += text_starts_with(at, "//localhost/") ? strlen("//localhost") : 2;
    struct buffer path = {0};
    for (; *at && *at != '#'; at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            buffer_add_byte(&path, (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buffer_add_byte(&path, *at);
        }
    }
    return buffer_take(&path);
}

static char *repository_identity(const char *url) {
    char *identity = url_without_credentials(url);
    if (text_ends_with(identity, "/"))
        identity[strlen(identity) - 1] = '\0';
    if (text_ends_with(identity, ".git"))
        identity[strlen(identity) - strlen(".git")] = '\0';
    return identity;
}

static const char *locked_commit(const json_t *packages, const char *url, const char *revision) {
    OWNED(drop_memory) char *wanted = repository_identity(url);
    for (size_t i = 0; i < json_array_size(packages); i++) {
        const json_t *package = json_array_get(packages, i);
        if (!json_get_text(package, "commit") || !json_get_text(package, "url"))
            continue;
        OWNED(drop_memory) char *locked = repository_identity(json_get_text(package, "url"));
        /* Nothing records which revision an editable checkout was asked for. */
        if (strcasecmp(locked, wanted) == 0 &&
            (json_get_bool(package, "editable") ||
             text_equal(json_get_text(package, "revision"), revision)))
            return json_get_text(package, "commit");
    }
    return NULL;
}

/* Where the "@revision" of a URL starts, or NULL. */
static char *revision_of(char *url) {
    char *authority = strstr(url, "://");
    char *path = authority ? strchr(authority + 3, '/') : NULL;
    return path ? strrchr(path, '@') : NULL;
}

/* Credentials stay as they were written, ${NAME} too. */
static void add_pinned(struct buffer *out, char *written, const json_t *packages,
                       const json_t *variables) {
    OWNED(strings_clear) struct strings named = {0};
    OWNED(drop_memory) char *url = variables_substitute(written, variables, &named);
    char *revision = revision_of(url);
    if (revision)
        *revision++ = '\0';
    const char *commit = locked_commit(packages, url, revision);
    if (commit && revision_of(written))
        *revision_of(written) = '\0';
    else if (revision)
        commit = NULL;
    buffer_printf(out, "git+%s%s%s", written, commit ? "@" : "", commit ? commit : "");
}

char *git_urls_pinned(const char *text, const json_t *packages, const json_t *variables) {
    struct buffer out = {0};
    for (const char *found; (found = strstr(text, "git+"));) {
        buffer_add(&out, text, found - text);
        found += strlen("git+");
        size_t size = strcspn(found, " \t\n#;\"'");
        OWNED(drop_memory) char *written = xstrndup(found, size);
        add_pinned(&out, written, packages, variables);
        text = found + size;
    }
    buffer_add_text(&out, text);
    return buffer_take(&out);
}
