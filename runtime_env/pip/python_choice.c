#include "runtime_env/pip/python_choice.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"

/* Compares the first `parts` numbers; one that is not written is 0. */
static int compare_versions(const char *a, const char *b, int parts) {
    for (int i = 0; i < parts; i++) {
        char *rest_a, *rest_b;
        long number_a = strtol(a, &rest_a, 10), number_b = strtol(b, &rest_b, 10);
        if (number_a != number_b)
            return number_a < number_b ? -1 : 1;
        a = rest_a + (*rest_a == '.');
        b = rest_b + (*rest_b == '.');
    }
    return 0;
}

static bool meets(const char *version, const char *specifier) {
    const char *wanted = specifier + strspn(specifier, "<>=!~ ");
    int parts = 1;
    for (const char *at = wanted; *at; at++)
        parts += at[0] == '.' && at[1] != '*';
    int order = compare_versions(version, wanted, 3);
    bool or_equal = specifier[0] && specifier[1] == '=' && order == 0;
    switch (specifier[0]) {
    case '<':
        return order < 0 || or_equal;
    case '>':
        return order > 0 || or_equal;
    case '~':
        return order >= 0 && compare_versions(version, wanted, parts - 1) == 0;
    case '!':
        return compare_versions(version, wanted, parts) != 0;
    default:
        return compare_versions(version, wanted, parts) == 0;
    }
}

bool python_satisfies(const char *version, const char *specifiers) {
    OWNED(strings_clear) struct strings each = {0};
    strings_split(&each, specifiers, ',');
    for (size_t i = 0; i < each.count; i++) {
        const char *specifier = text_trim(each.items[i]);
        if (*specifier && !meets(version, specifier))
            return false;
    }
    return true;
}

static const struct python_tool *first_that_satisfies(const struct setup_tools *tools,
                                                      const char *specifiers) {
    for (size_t i = 0; specifiers && i < tools->pythons.count; i++) {
        if (python_satisfies(tools->pythons.items[i].version, specifiers))
            return &tools->pythons.items[i];
    }
    return NULL;
}

/* The value after `key` in one of a project's files, or NULL. */
static char *project_setting(const char *project, const char *file, const char *key) {
    OWNED(drop_memory) char *path = path_join(project, file);
    OWNED(drop_memory) char *text = NULL;
    if (!file_exists(path) || !file_read_text(path, &text, &(struct error){0}) ||
        !strstr(text, key))
        return NULL;
    const char *value = strstr(text, key) + strlen(key);
    value += strspn(value, " =");
    value += strspn(value, "\"'");
    return xstrndup(value, strcspn(value, "\"'\n"));
}

bool python_choose(const struct environment_request *request, const struct python_tool **python,
                   struct error *err) {
    const char *wanted = request->runtime_env->python;
    const char *project = request->runtime_env->project;
    const struct python_tool *found = NULL;
    if (project && !wanted) {
        OWNED(drop_memory) char *folder = path_join(request->folder, project);
        OWNED(drop_memory) char *pinned = project_setting(folder, ".python-version", "");
        OWNED(drop_memory)
        char *range = project_setting(folder, "pyproject.toml", "\nrequires-python");
        found = first_that_satisfies(request->tools, pinned);
        found = found ? found : first_that_satisfies(request->tools, range);
    }
    found = found ? found : first_that_satisfies(request->tools, wanted ? wanted : "");
    if (!found)
        return fail(err, ERROR_UNPROCESSABLE,
                    "This node has no Python%s%s. Install it there, or use a conda environment.",
                    wanted ? " " : "", wanted ? wanted : "");
    *python = found;
    return true;
}
