#include "runtime_env/installed.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "runtime_env/urls.h"

char *installed_site_packages(const char *prefix) {
    OWNED(strings_clear) struct strings found = {0};
    paths_matching(prefix, "lib/py*[0-9].*/site-packages", &found);
    /* conda has python3.1 as a link to python3.11. */
    const char *longest = NULL;
    for (size_t i = 0; i < found.count; i++)
        longest = !longest || strlen(found.items[i]) > strlen(longest) ? found.items[i] : longest;
    return xstrdup(longest);
}

char *installed_python_version(const char *prefix) {
    OWNED(drop_memory) char *site = installed_site_packages(prefix);
    const char *version = site ? strpbrk(site + strlen(prefix), "0123456789") : NULL;
    return version ? xstrndup(version, strspn(version, "0123456789.")) : NULL;
}

static void read_headers(const char *path, json_t *package) {
    FILE *file = fopen(path, "re");
    char line[512];
    while (file && fgets(line, sizeof line, file) && !strchr("\r\n", line[0])) {
        if (text_starts_with(line, "Name:"))
            json_object_set_new(package, "name", json_text(text_trim(line + strlen("Name:"))));
        if (text_starts_with(line, "Version:"))
            json_object_set_new(package, "version",
                                json_text(text_trim(line + strlen("Version:"))));
    }
    if (file)
        fclose(file);
}

static void read_origin(const char *record, json_t *package) {
    OWNED(drop_memory) char *path = path_join(record, "direct_url.json");
    OWNED(drop_json) json_t *origin = json_load_file(path, 0, NULL);
    const char *url = json_get_text(origin, "url");
    const json_t *vcs = json_object_get(origin, "vcs_info");
    const json_t *folder = json_object_get(origin, "dir_info");
    if (url && vcs) {
        OWNED(drop_memory) char *public_url = url_without_credentials(url);
        json_object_set_new(package, "url", json_text(public_url));
        json_object_set(package, "commit", json_object_get(vcs, "commit_id"));
        json_object_set(package, "revision", json_object_get(vcs, "requested_revision"));
    } else if (url && folder && text_starts_with(url, "file:")) {
        OWNED(drop_memory) char *local = file_url_path(url);
        json_object_set_new(package, "path", json_text(local));
        json_object_set_new(package, "editable", json_boolean(json_get_bool(folder, "editable")));
    }
}

/* pip and uv must give one lock the same spelling. */
static void normalise_name(json_t *package) {
    OWNED(drop_memory) char *name = xstrdup(json_get_text(package, "name"));
    for (char *at = name; *at; at++)
        *at = strchr("_.", *at) ? '-' : (char)tolower((unsigned char)*at);
    json_object_set_new(package, "name", json_text(name));
}

static void insert_in_order(json_t *packages, json_t *package) {
    const char *name = json_get_text(package, "name");
    size_t at = json_array_size(packages);
    while (at && strcmp(json_get_text(json_array_get(packages, at - 1), "name"), name) > 0)
        at--;
    json_array_insert(packages, at, package);
}

json_t *installed_python_packages(const char *prefix) {
    OWNED(drop_memory) char *site = installed_site_packages(prefix);
    OWNED(strings_clear) struct strings files = {0};
    if (site)
        paths_matching(site, "{*.dist-info/METADATA,*.egg-info/PKG-INFO}", &files);
    json_t *packages = json_array();
    for (size_t i = 0; i < files.count; i++) {
        OWNED(drop_json) json_t *package = json_object();
        read_headers(files.items[i], package);
        if (json_object_size(package) != 2)
            continue;
        normalise_name(package);
        json_object_set_new(package, "manager", json_string("pip"));
        OWNED(drop_memory) char *record = path_parent(files.items[i]);
        read_origin(record, package);
        insert_in_order(packages, package);
    }
    return packages;
}

json_t *installed_conda_packages(const char *prefix) {
    OWNED(strings_clear) struct strings records = {0};
    paths_matching(prefix, "conda-meta/*-*-*.json", &records);
    json_t *packages = json_array();
    for (size_t i = 0; i < records.count; i++) {
        /* A record's name is NAME-VERSION-BUILD.json, and only NAME may hold a dash. */
        char *name = strrchr(records.items[i], '/') + 1;
        *strrchr(name, '.') = '\0';
        char *build = strrchr(name, '-');
        *build++ = '\0';
        char *version = strrchr(name, '-');
        *version++ = '\0';
        OWNED(drop_json)
        json_t *package =
            json_pack("{s:o,s:o,s:s,s:o}", "name", json_text(name), "version", json_text(version),
                      "manager", "conda", "build", json_text(build));
        insert_in_order(packages, package);
    }
    return packages;
}
