#include "setup/job_variables.h"

#include <string.h>

#include "runtime_env/variables.h"

/* Whether `part` stands whole in a list such as PATH or CFLAGS. */
static bool list_holds(const char *list, const char *part) {
    for (const char *at = list; at && *part && (at = strstr(at, part)); at++) {
        if ((at == list || strchr(": ", at[-1])) && strchr(": ", at[strlen(part)]))
            return true;
    }
    return false;
}

static void keep_on_list(json_t *variables, const char *name, const char *folder, bool first) {
    const char *list = json_get_text(variables, name);
    if (list_holds(list, folder))
        return;
    OWNED(drop_memory) char *appended = list && *list ? xasprintf("%s:%s", list, folder) : NULL;
    if (first || !appended)
        variable_prepend(variables, name, folder);
    else
        variable_set(variables, name, appended);
}

/* A template starts from what the job would have had without it. */
static void set_templates_aside(const struct setup_request *request, const json_t *env_vars,
                                struct job_variables *variables) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)env_vars, name, value) {
        if (!strchr(json_string_value(value), '$'))
            continue;
        json_object_set(variables->templates, name, value);
        json_object_del(variables->all, name);
        json_object_set(variables->all, name, json_object_get(request->inherited, name));
    }
}

bool job_variables_start(const struct setup_request *request, const char *folder,
                         const struct strings *import_folders, struct job_variables *variables,
                         struct error *err) {
    const struct runtime_env *runtime_env = &request->spec.runtime_env;
    json_t *env_vars = runtime_env->env_vars;
    *variables = (struct job_variables){json_object(), json_object(), json_object()};
    json_object_update(variables->all, request->variables);
    json_object_update(variables->own, env_vars);
    if (runtime_env->expand_env_vars)
        set_templates_aside(request, env_vars, variables);

    if (!json_object_get(env_vars, "PYTHONPATH") ||
        json_object_get(variables->templates, "PYTHONPATH")) {
        for (size_t i = import_folders->count; i-- > 0;)
            keep_on_list(variables->all, "PYTHONPATH", import_folders->items[i], true);
        if (folder)
            keep_on_list(variables->all, "PYTHONPATH", folder, true);
    }
    OWNED(drop_json) json_t *expanded = json_copy(variables->all);
    if (!variables_expand(expanded, variables->templates, err))
        return false;
    json_object_update_existing(variables->own, expanded);
    json_object_update(variables->own, request->secrets);
    return true;
}

bool job_variables_finish(struct job_variables *variables, const struct strings *bin_folders,
                          const struct strings *import_folders, struct error *err) {
    const char *name;
    json_t *value;
    /* Activation may add to a value of the user's, but not replace it. */
    json_object_foreach (variables->own, name, value) {
        if (!json_object_get(variables->templates, name) &&
            !list_holds(json_get_text(variables->all, name), json_string_value(value)))
            json_object_set(variables->all, name, value);
    }
    if (!variables_expand(variables->all, variables->templates, err))
        return false;
    for (size_t i = 0; i < bin_folders->count; i++)
        keep_on_list(variables->all, "PATH", bin_folders->items[i], true);
    for (size_t i = 0; i < import_folders->count; i++)
        keep_on_list(variables->all, "PYTHONPATH", import_folders->items[i], false);
    return true;
}

void job_variables_clear(struct job_variables *variables) {
    json_decref(variables->all);
    json_decref(variables->own);
    json_decref(variables->templates);
}
