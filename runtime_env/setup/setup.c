/* The steps of a setup, and its result. */
#include "setup/setup.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "job/diagnosis.h"
#include "runtime_env/environment.h"
#include "runtime_env/masking.h"
#include "setup/job_variables.h"
#include "setup/ray.h"

static void setup_clear(struct setup *setup) {
    free(setup->work_dir);
    free(setup->scratch_dir);
    free(setup->cache_dir);
    client_free(setup->client);
    json_decref(setup->digests);
}

static bool resolve_folder(const json_t *request, const char *key, char **out, struct error *err) {
    const char *path = json_get_text(request, key);
    if (!path)
        return fail(err, ERROR_INTERNAL, "The worker's request has no %s.", key);
    *out = realpath(path, NULL);
    return *out || fail_errno(err, "Cannot use %s", path);
}

static bool setup_open(const json_t *request, struct setup *setup, struct error *err) {
    setup->request = request;
    setup->runtime_env = json_object_get(json_object_get(request, "spec"), "runtime_env");
    setup->client = setup_connect(request);
    setup->digests = json_object();
    return resolve_folder(request, "work_dir", &setup->work_dir, err) &&
           resolve_folder(request, "scratch_dir", &setup->scratch_dir, err) &&
           resolve_folder(request, "cache_dir", &setup->cache_dir, err);
}

static bool prepare_environment(struct setup *setup, const char *folder,
                                struct job_variables *variables, struct environment *environment,
                                struct error *err) {
    struct environment_request request = {
        .runtime_env = setup->runtime_env,
        .secrets = json_object_get(setup->request, "secrets"),
        .own_variables = variables->own,
        .inherited = json_object_get(setup->request, "inherited"),
        .tools = json_object_get(setup->request, "tools"),
        .owner = json_get_text(setup->request, "owner"),
        .work_dir = setup->work_dir,
        .folder = folder,
        .scratch_dir = setup->scratch_dir,
        .cache_dir = setup->cache_dir,
        .cache_size = json_get_integer(setup->request, "environment_cache_size"),
        .agree_on_lock = setup_agree_on_lock,
        .context = setup,
    };
    return !environment_is_wanted(setup->runtime_env) ||
           environment_prepare(&request, variables->all, environment, err);
}

static bool prepare(const json_t *request, struct environment *environment, json_t **result,
                    struct error *err) {
    OWNED(setup_clear) struct setup setup = {0};
    OWNED(drop_memory) char *folder = NULL;
    OWNED(strings_clear) struct strings modules = {0};
    OWNED(job_variables_clear) struct job_variables variables = {0};
    if (!setup_open(request, &setup, err) || !setup_working_dir(&setup, &folder, err) ||
        !setup_py_modules(&setup, &modules, err))
        return false;
    setup_ray_submission(&setup, &modules);
    bool has_code = json_object_get(setup.runtime_env, "working_dir");
    if (!job_variables_start(request, has_code ? folder : NULL, &modules, &variables, err) ||
        !prepare_environment(&setup, folder, &variables, environment, err) ||
        !job_variables_finish(&variables, &environment->bin_folders, &modules, err))
        return false;
    setup_ray_variables(&setup, &modules, variables.all);
    if (!setup_site_folder(&setup, variables.all, err) || !setup_inputs(&setup, err))
        return false;
    *result = json_pack("{s:o,s:O,s:o,s:O,s:n}", "folder", json_text(folder), "variables",
                        variables.all, "protect", json_from_strings(&environment->protect),
                        "digests", setup.digests, "failure");
    return true;
}

static json_t *describe_failure(const json_t *request, const struct error *err,
                                const struct buffer *output) {
    const json_t *secrets = json_object_get(request, "secrets");
    OWNED(drop_memory) char *sentence = masking_hide(err->message, secrets);
    /* Again as a whole, for a secret that spans two reads. */
    OWNED(drop_memory) char *masked = masking_hide(buffer_text(output), secrets);
    struct evidence evidence = {.kind = "setup",
                                .message = sentence,
                                .output = masked,
                                .output_size = strlen(masked),
                                .spec = json_object_get(request, "spec")};
    OWNED(drop_memory) char *tail = diagnose_log_tail(&evidence);
    OWNED(drop_memory) char *hint = diagnose_hint(&evidence);
    OWNED(drop_memory) char *cause = diagnose_cause(evidence.kind, tail);
    OWNED(drop_memory)
    char *message = cause ? xasprintf("%.*s: %s", (int)strlen(sentence) - 1, sentence, cause)
                          : xstrdup(sentence);
    setup_note("%s", sentence);
    return json_pack("{s:{s:o,s:o,s:o}}", "failure", "message", json_text(message), "hint",
                     json_text(hint), "log_tail", json_text(*tail ? tail : sentence));
}

json_t *setup_run(const json_t *request) {
    OWNED(environment_clear) struct environment environment = {0};
    json_t *result = NULL;
    struct error err;
    if (!prepare(request, &environment, &result, &err))
        return describe_failure(request, &err, &environment.output);
    return result;
}
