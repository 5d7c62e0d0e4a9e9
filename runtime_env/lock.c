#include "runtime_env/lock.h"

#include <string.h>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime_env/installed.h"
#include "runtime_env/masking.h"
#include "runtime_env/pip/pip.h"
#include "runtime_env/urls.h"

bool packages_contain(const json_t *packages, const json_t *package) {
    for (size_t i = 0; i < json_array_size(packages); i++) {
        if (json_equal(json_array_get(packages, i), package))
            return true;
    }
    return false;
}

static json_t *ask_git(const char *checkout, char *command, char *first, char *second) {
    OWNED(buffer_clear) struct buffer out = {0};
    struct command git = {.argv = (char *[]){"git", command, first, second, NULL},
                          .folder = checkout};
    int status;
    if (!process_capture(&git, false, &out, &status, &(struct error){0}) || status != 0 ||
        !out.data)
        return NULL;
    OWNED(drop_memory) char *answer = url_without_credentials(text_trim(out.data));
    return json_text(answer);
}

/* pip keeps the checkout of an editable git URL in the environment, and records only its path. */
static bool describe_checkout(const struct build *build, json_t *package) {
    OWNED(drop_memory) char *checkouts = path_join(build->prefix, "src/");
    const char *path = json_get_text(package, "path");
    if (!text_starts_with(path, checkouts))
        return false;
    json_object_set_new(package, "url", ask_git(path, "config", "--get", "remote.origin.url"));
    json_object_set_new(package, "commit", ask_git(path, "rev-parse", "--verify", "HEAD"));
    json_object_del(package, "path");
    return true;
}

/* A repository's settings hold its URL, with any password. */
static void remove_repositories(const struct build *build) {
    OWNED(strings_clear) struct strings repositories = {0};
    paths_matching(build->prefix, "src/*/.git", &repositories);
    for (size_t i = 0; i < repositories.count; i++)
        tree_remove(repositories.items[i], &(struct error){0});
}

json_t *lock_packages(const struct build *build, const json_t *given) {
    json_t *packages = installed_conda_packages(build->prefix);
    OWNED(drop_json) json_t *installed = installed_python_packages(build->prefix);
    for (size_t i = 0; i < json_array_size(installed); i++) {
        json_t *package = json_array_get(installed, i);
        /* What came with the node's Python, or with conda, is not pip's to pin. */
        if (packages_contain(given, package) || pip_is_seed(build, package) ||
            (json_get_text(package, "path") && !describe_checkout(build, package)))
            continue;
        if (json_get_text(package, "url")) {
            OWNED(drop_memory)
            char *url = masking_hide(json_get_text(package, "url"), build->request->secrets);
            json_object_set_new(package, "url", json_text(url));
        }
        json_array_append(packages, package);
    }
    remove_repositories(build);
    return packages;
}

bool lock_packages_equal(const json_t *a, const json_t *b) {
    static const char *const identity[] = {"name", "version", "build", "commit"};
    bool equal = json_array_size(a) == json_array_size(b);
    for (size_t i = 0; equal && i < json_array_size(a); i++) {
        for (size_t key = 0; key < COUNT_OF(identity); key++)
            equal &= text_equal(json_get_text(json_array_get(a, i), identity[key]),
                                json_get_text(json_array_get(b, i), identity[key]));
    }
    return equal;
}
