/* Ray expands ${X} and $X in env_vars, but leaves $X and ${x} as they are written where there is no
 * such variable, so that a password with a dollar sign survives. Our expansion knows no such case,
 * so here those forms count only if they name a variable that the job is known to have. */
#include <string.h>

#include "api/ray/translate.h"
#include "base/text.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
#define NAME_CHARACTERS CAPITALS "abcdefghijklmnopqrstuvwxyz"

static bool is_known(const char *name, const json_t *env_vars) {
    static const char *const usual[] = {"PATH",      "HOME",         "USER",
                                        "LOGNAME",   "SHELL",        "LANG",
                                        "TMPDIR",    "PYTHONPATH",   "LD_LIBRARY_PATH",
                                        "CUDA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV"};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (text_equal(name, usual[i]))
            return true;
    return text_starts_with(name, "JOBSUBMIT_") || json_object_get(env_vars, name);
}

/* `text` follows a dollar sign. */
static bool is_reference(const char *text, const json_t *env_vars) {
    bool braced = *text == '{';
    text += braced;
    size_t size = strspn(text, NAME_CHARACTERS);
    if (size == 0 || (braced && text[size] != '}'))
        return false;
    OWNED(drop_memory) char *name = xstrndup(text, size);
    return (braced && strspn(name, CAPITALS) == size) || is_known(name, env_vars);
}

/* Without `env_vars`, nothing in the value is a reference. */
static void add_template(json_t *runtime_env, const char *name, const char *value,
                         const json_t *env_vars) {
    OWNED(buffer_clear) struct buffer template = {0};
    for (; *value; value++) {
        if (*value == '$' && !(env_vars && is_reference(value + 1, env_vars)))
            buffer_add_byte(&template, '$');
        buffer_add_byte(&template, *value);
    }
    json_object_set_new(json_object_get(runtime_env, "env_vars"), name,
                        json_string(buffer_text(&template)));
}

void ray_add_variable(json_t *runtime_env, const char *name, const char *value) {
    add_template(runtime_env, name, value, NULL);
}

static bool check_variable(struct section given, const char *name, const char *value,
                           struct error *err) {
    if (!value)
        return fail_member(err, given, name, "must be a string.");
    if (text_equal(name, "RAY_ADDRESS") && !text_equal(value, "local") &&
        !text_equal(value, "auto"))
        return fail_member(err, given, name,
                           "is not supported, nor is any ray:// address: each job starts a Ray of "
                           "its own. Leave it out.");
    if (text_equal(name, "RAY_JOB_STOP_SIGNAL") && !text_equal(value, "SIGTERM"))
        return fail_member(err, given, name, "is not supported: a stop always sends SIGTERM.");
    return true;
}

bool ray_translate_variables(struct section env, json_t *out, struct error *err) {
    struct section given;
    if (!field_section(env, "env_vars", "runtime_env.env_vars", &given, err))
        return false;
    json_object_update_new(out, json_pack("{s{} sb}", "env_vars", "expand_env_vars", true));
    const char *name;
    json_t *member;
    json_object_foreach ((json_t *)given.object, name, member) {
        const char *value = json_string_value(member);
        if (!check_variable(given, name, value, err))
            return false;
        /* Under Ray it comes after the job's own folders, and never replaces them. */
        bool extends = text_equal(name, "PYTHONPATH") && !strstr(value, "PYTHONPATH");
        OWNED(drop_memory) char *whole = xasprintf("%s%s", extends ? "$PYTHONPATH:" : "", value);
        add_template(out, name, whole, given.object);
    }
    return true;
}
