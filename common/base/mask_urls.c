#include "base/mask_urls.h"

#include <ctype.h>
#include <string.h>

#include "base/mask.h"
#include "base/text.h"

#define SCHEME_END "://"
#define CONDA_TOKEN "/t/"
#define PASSWORD_KEY "password="

static bool is_variable(const char *start, const char *end) {
    return text_starts_with(start, "${") && memchr(start, '}', (size_t)(end - start)) == end - 1;
}

/* Adds the text from *rest on, with asterisks for a part of it, and moves *rest past that. */
static void hide(struct buffer *out, const char **rest, const char *start, const char *end) {
    if (start == end || is_variable(start, end))
        return;
    buffer_add(out, *rest, (size_t)(start - *rest));
    buffer_add_text(out, MASK);
    *rest = end;
}

static bool is_in_word(char letter) {
    return isalpha((unsigned char)letter) || (letter && strchr("+=_-%", letter));
}

/* The "@" that ends the credentials, or NULL. People leave a "/" or a quote in a password
 * unescaped, so after a colon that no port follows, the next "@" counts wherever it is. */
static const char *credentials_end(const char *url) {
    size_t size = strcspn(url, "/\"`<>");
    const char *colon = memchr(url, ':', size);
    if (strcspn(url, "?#") < (colon ? (size_t)(colon - url) : size))
        return NULL;
    const char *at = memrchr(url, '@', size);
    if (at || !colon || *url == '[')
        return at;
    bool is_port =
        strchr("${", colon[1]) || (isdigit((unsigned char)colon[1]) &&
                                   !is_in_word(colon[1 + strspn(colon + 1, "0123456789")]));
    return is_port ? NULL : strchr(colon, '@');
}

static void hide_credentials(struct buffer *out, const char **rest, bool is_web) {
    const char *user = *rest, *at = credentials_end(user);
    if (!at)
        return;
    const char *colon = memchr(user, ':', (size_t)(at - user));
    if (colon && colon + 1 < at && !text_starts_with(colon, ":x-oauth-basic@"))
        hide(out, rest, colon + 1, at);
    else if (is_web && !is_variable(user, colon ? colon : at)) /* A lone user is a token. */
        hide(out, rest, user, at);
}

static void hide_conda_token(struct buffer *out, const char **rest) {
    const char *path = strchr(*rest, '/');
    const char *end = path && text_starts_with(path, CONDA_TOKEN)
                          ? strchr(path + strlen(CONDA_TOKEN), '/')
                          : NULL;
    if (end)
        hide(out, rest, path + strlen(CONDA_TOKEN), end);
}

static void hide_parameter(struct buffer *out, const char **rest) {
    for (const char *key = *rest; (key = strcasestr(key, PASSWORD_KEY));) {
        const char *value = key + strlen(PASSWORD_KEY), *end = value + strcspn(value, "&;\"'");
        if (memchr(*rest, '?', (size_t)(key - *rest)) || (key > *rest && strchr("&;", key[-1])) ||
            **rest == '&')
            hide(out, rest, value, end);
        key = end;
    }
}

/* `url` is one word, from after its scheme on. */
static void add_masked(struct buffer *out, const char *url, bool is_web) {
    hide_credentials(out, &url, is_web);
    if (is_web)
        hide_conda_token(out, &url);
    hide_parameter(out, &url);
    buffer_add_text(out, url);
}

static bool ends_with_web_scheme(const struct buffer *text) {
    const char *end = text->data + text->size;
    return (text->size >= 7 && strcasecmp(end - 7, "http://") == 0) ||
           (text->size >= 8 && strcasecmp(end - 8, "https://") == 0);
}

/* It also ends where the next begins, so that no text is searched twice. */
static size_t url_size(const char *url) {
    size_t size = 0;
    while (url[size] && !isspace((unsigned char)url[size]) &&
           !text_starts_with(url + size, SCHEME_END))
        size++;
    return size;
}

char *mask_urls(const char *text) {
    struct buffer out = {0};
    const char *end = text + strlen(text);
    for (const char *found;
         (found = memmem(text, (size_t)(end - text), SCHEME_END, strlen(SCHEME_END)));) {
        const char *start = found + strlen(SCHEME_END);
        buffer_add(&out, text, (size_t)(start - text));
        OWNED(drop_memory) char *url = xstrndup(start, url_size(start));
        add_masked(&out, url, ends_with_web_scheme(&out));
        text = start + strlen(url);
    }
    buffer_add_text(&out, text);
    return buffer_take(&out);
}

static bool names_url(const char *data, size_t size) {
    return memmem(data, size, SCHEME_END, strlen(SCHEME_END)) != NULL;
}

/* With its quotes. */
static size_t literal_size(const char *quote) {
    size_t size = 1;
    while (quote[size] && quote[size] != '"')
        size += quote[size] == '\\' && quote[size + 1] ? 2 : 1;
    return size + (quote[size] == '"');
}

static void add_masked_literal(struct buffer *out, const char *literal, size_t size) {
    OWNED(drop_json)
    json_t *string = names_url(literal, size)
                         ? json_loadb(literal, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                         : NULL;
    OWNED(drop_memory) char *masked = string ? mask_urls(json_string_value(string)) : NULL;
    if (text_equal(masked, json_string_value(string)))
        buffer_add(out, literal, size);
    else
        buffer_add_json_string(out, masked);
}

void mask_urls_in_json(struct buffer *json, size_t start) {
    if (json->size == start || !names_url(json->data + start, json->size - start))
        return;
    OWNED(drop_memory) char *copy = xstrdup(json->data + start);
    buffer_truncate(json, start);
    const char *rest = copy;
    for (const char *quote; (quote = strchr(rest, '"'));) {
        size_t size = literal_size(quote);
        buffer_add(json, rest, (size_t)(quote - rest));
        add_masked_literal(json, quote, size);
        rest = quote + size;
    }
    buffer_add_text(json, rest);
}

bool has_masked_url(const char *text) {
    static const char *const marks[] = {":" MASK "@", SCHEME_END MASK "@", CONDA_TOKEN MASK "/",
                                        PASSWORD_KEY MASK};
    for (size_t i = 0; strstr(text, SCHEME_END) && i < COUNT_OF(marks); i++)
        if (strstr(text, marks[i]))
            return true;
    return false;
}
