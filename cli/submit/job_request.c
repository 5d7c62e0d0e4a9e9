/* Putting a job's spec together. */
#include "cli/submit/job_request.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/submit/env_file.h"
#include "cli/submit/environment_check.h"
#include "cli/submit/local_environment.h"
#include "cli/submit/missing_working_dir.h"
#include "cli/submit/named_jobs.h"
#include "cli/submit/pitfalls.h"
#include "cli/submit/source.h"
#include "cli/submit/spec_change.h"
#include "cli/submit/start_at.h"
#include "cli/submit/sweep_flags.h"
#include "cli/terminal/terminal.h"
#include "job/batch_names.h"
#include "job/change.h"
#include "job/spec.h"
#include "tree/mount_points.h"

/* Stands for a package until it has been packed. */
#define BLANK_ID "sha256:0000000000000000000000000000000000000000000000000000000000000000"

static bool set_entrypoint(const struct cli *cli, const json_t *earlier, json_t *spec,
                           struct error *err) {
    const struct strings *words = &cli->arguments.command;
    if (words->count == 0)
        return cli->options.file || earlier ||
               fail_usage(
                   err,
                   "Give the command after two dashes: `jobsubmit %s [flags] -- python train.py`.",
                   cli->command->name);
    for (size_t i = 0; i < words->count; i++)
        if (!text_is_utf8(words->items[i], strlen(words->items[i])))
            return fail_usage(err, "Word %zu of the command is not UTF-8 text.", i + 1);
    json_object_set_new(spec, "entrypoint",
                        words->count == 1 ? json_string(words->items[0])
                                          : json_from_strings(words));
    return true;
}

/* NAME=VALUE, or NAME alone for the user's own value. */
static bool set_variable(json_t *variables, const char *flag, const char *given,
                         struct error *err) {
    OWNED(drop_memory) char *name = xstrndup(given, strcspn(given, "="));
    const char *value = strchr(given, '=') ? strchr(given, '=') + 1 : getenv(name);
    if (!variable_name_is_valid(name))
        return fail_usage(err, "--%s needs a variable's name, of letters, digits and underscores.",
                          flag);
    if (!value)
        return fail_usage(err,
                          "--%s %s takes the value from your environment, where it is not set. Run "
                          "`export %s=...` first.",
                          flag, name, name);
    return json_object_set_new(variables, name, json_string(value)) == 0 ||
           fail_usage(err, "The value of %s is not UTF-8 text.", name);
}

static bool set_variables(const struct environment_options *options, json_t *env,
                          struct error *err) {
    json_t *variables = NULL;
    if (options->variable_files.count + options->variables.count > 0 &&
        !object_within(env, "env_vars", &variables, err))
        return false;
    for (size_t i = 0; i < options->variable_files.count; i++)
        if (!env_file_read(options->variable_files.items[i], variables, err))
            return false;
    for (size_t i = 0; i < options->variables.count; i++)
        if (!set_variable(variables, "env", options->variables.items[i], err))
            return false;
    return true;
}

static bool set_secrets(const struct strings *names, json_t *spec, json_t *env, struct error *err) {
    json_t *variables = json_object_get(env, "env_vars");
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        json_t *secrets;
        if (strchr(name, '='))
            return fail_usage(
                err,
                "--secret takes only a name, since other users can read command lines. "
                "Export the variable, and write `--secret %.*s`.",
                (int)strcspn(name, "="), name);
        if (!object_within(spec, "secrets", &secrets, err))
            return false;
        /* So one line of an --env-file can be made a secret. */
        if (json_object_get(variables, name)) {
            json_object_set(secrets, name, json_object_get(variables, name));
            json_object_del(variables, name);
        } else if (!set_variable(secrets, "secret", name, err)) {
            return false;
        }
    }
    return true;
}

static bool set_webhook_secret(const struct job_options *options, const json_t *earlier,
                               json_t *spec, struct error *err) {
    json_t *webhook = json_object_get(spec, "webhook");
    const char *secret = getenv("JOBSUBMIT_WEBHOOK_SECRET");
    if (options->webhook_events.count && !json_get_text(webhook, "url") &&
        !json_get_text(json_object_get(earlier, "webhook"), "url"))
        return fail_usage(err, "--webhook-event chooses what a webhook gets. Add --webhook URL.");
    if (json_is_object(webhook) && secret && *secret && !json_get_text(webhook, "secret"))
        json_object_set_new(webhook, "secret", json_text(secret));
    return true;
}

static bool is_remote(const char *source) {
    return text_starts_with(source, ARCHIVE_ID_PREFIX) || tree_id_is_valid(source) ||
           strstr(source, "://");
}

/* A path in a job file starts from that file's folder, or with ~/ from home. */
static char *path_from_file(const char *folder, const char *path) {
    if (text_starts_with(path, "~/") && getenv("HOME"))
        return path_join(getenv("HOME"), path + 2);
    return text_equal(folder, ".") ? xstrdup(path) : path_join(folder, path);
}

static bool add_upload(const struct cli *cli, struct job_request *request, const char *path,
                       bool is_module, struct upload **out, struct error *err) {
    const struct environment_options *options = &cli->options.environment;
    struct pack_options packing = {.excludes = options->excludes,
                                   .includes = options->includes,
                                   .follow_links = options->follow_links,
                                   .keep_name = is_module};
    if (uploads_add(request->uploads, path, is_module, &packing, out, err))
        return true;
    text_copy(err->field, sizeof err->field,
              is_module ? "runtime_env.py_modules" : "runtime_env.working_dir");
    return false;
}

static bool add_working_dir(const struct cli *cli, const char *file_folder,
                            struct job_request *request, json_t *env, struct error *err) {
    const struct environment_options *options = &cli->options.environment;
    if (options->working_dir && options->no_working_dir)
        return fail_usage(err,
                          "--working-dir and --no-working-dir contradict each other. Keep one.");
    if (options->no_working_dir)
        json_object_del(env, "working_dir");
    const char *source =
        options->working_dir ? options->working_dir : json_get_text(env, "working_dir");
    if (!source)
        return true;
    if (!*source)
        return fail_usage(err, "The working dir is empty text. For this folder, write a dot.");
    if (is_remote(source)) {
        json_object_set_new(env, "working_dir", json_text(source));
        return true;
    }
    OWNED(drop_memory)
    char *path = path_from_file(options->working_dir ? "." : file_folder, source);
    if (!add_upload(cli, request, path, false, &request->working_dir, err))
        return false;
    json_object_set_new(env, "working_dir", json_string(BLANK_ID));
    /* A folder that holds one folder must not be taken for an archive's wrapping. */
    if (request->working_dir->tree.list.root && !json_get_text(env, "subdir"))
        json_object_set_new(env, "subdir", json_string("."));
    return true;
}

static bool add_modules(const struct cli *cli, const char *file_folder, struct job_request *request,
                        json_t *env, struct error *err) {
    const struct strings *flagged = &cli->options.environment.py_modules;
    if (flagged->count)
        json_object_set_new(env, "py_modules", json_from_strings(flagged));
    json_t *modules = json_object_get(env, "py_modules");
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const char *source =
            flagged->count ? flagged->items[i] : json_string_value(json_array_get(modules, i));
        if (!source || is_remote(source))
            continue;
        OWNED(drop_memory) char *path = path_from_file(flagged->count ? "." : file_folder, source);
        struct module_upload *module = APPEND(request->modules, request->module_count);
        module->place = i;
        if (!add_upload(cli, request, path, true, &module->upload, err))
            return false;
        json_array_set_new(modules, i, json_string(BLANK_ID));
    }
    return true;
}

/* With the server's own parser, in a queue that allows everything. */
static bool check_spec(const struct cli *cli, const struct job_request *request, const json_t *spec,
                       struct job_spec *accepted, struct error *err) {
    OWNED(drop_json) json_t *no_settings = json_object();
    OWNED(queue_settings_clear) struct queue_settings queue = {0};
    if (queue_settings_parse("default", no_settings, &queue, err) &&
        job_spec_parse(spec, &queue, true, accepted, err))
        return true;
    fail_naming_flag(cli, job_bindings, err);
    if (!cli->options.file)
        err->code = CODE_USAGE;
    return err->code || request->earlier_names ? false
                                               : fail_prefix(err, "%s: ", cli->options.file);
}

bool check_packing_flags(const struct cli *cli, const struct uploads *uploads, struct error *err) {
    const struct environment_options *options = &cli->options.environment;
    bool packs = false;
    for (size_t i = 0; i < uploads->count; i++)
        packs = packs || uploads->items[i]->tree.list.root;
    return packs ||
           !(options->excludes.count || options->includes.count || options->follow_links) ||
           fail_usage(err, "--exclude, --include and --follow-links choose among a folder's files, "
                           "but no folder is sent. Add `-w DIR`.");
}

/* The folder that is sent as the working dir, or NULL. */
static const struct pack_list *packed_working_dir(const struct job_request *request) {
    const struct upload *upload = request->working_dir;
    return upload && upload->tree.list.root ? &upload->tree.list : NULL;
}

/* Of a rerun, the job as the change leaves it. */
static json_t *resulting_spec(const struct job_request *request) {
    return request->earlier ? job_spec_changed(request->earlier, request->spec)
                            : json_incref(request->spec);
}

static bool adopt_script(const struct job_request *request, struct error *err) {
    OWNED(drop_json) json_t *spec = resulting_spec(request);
    return environment_adopt_script(packed_working_dir(request), spec, request->earlier != NULL,
                                    err);
}

static bool add_environment(const struct cli *cli, const char *file_folder,
                            struct job_request *request, struct error *err) {
    const struct environment_options *options = &cli->options.environment;
    json_t *env;
    if (!object_within(request->spec, "runtime_env", &env, err) ||
        !set_variables(options, env, err) ||
        !set_secrets(&options->secrets, request->spec, env, err))
        return false;
    if (request->earlier)
        spec_change_keep_subdir(cli, request->earlier, env);
    if (!add_working_dir(cli, file_folder, request, env, err))
        return false;
    if (request->earlier)
        spec_change_keep_working_dir(cli, request->earlier, env);
    return add_modules(cli, file_folder, request, env, err) &&
           (request->earlier_names || check_packing_flags(cli, request->uploads, err)) &&
           local_environment_resolve(options, file_folder, packed_working_dir(request), env, err) &&
           adopt_script(request, err);
}

/* Ahead of the upload, which may be of the very data that the mount is to replace. */
static bool check_mount_points(const struct job_request *request, const struct job_spec *spec,
                               struct error *err) {
    const struct pack_list *working_dir = packed_working_dir(request);
    if (!working_dir || mount_points_check(working_dir, spec, err))
        return true;
    err->code = CODE_USAGE;
    return false;
}

/* What a rerun's job had before is not questioned. */
static bool check_request(const struct cli *cli, const struct job_request *request,
                          struct error *err) {
    const json_t *given = request->spec;
    if (request->earlier && json_object_size(given) == 0)
        return true;
    OWNED(drop_json) json_t *named = resulting_spec(request), *spec = NULL;
    if (!batch_names_resolve(request->earlier_names, named, &spec, err))
        return false;
    bool has_command = json_object_get(given, "entrypoint") != NULL;
    bool needs_no_folder = cli->options.environment.no_working_dir ||
                           json_get_text(json_object_get(spec, "runtime_env"), "working_dir");
    OWNED(job_spec_clear) struct job_spec accepted = {0};
    return (!(has_command || json_object_get(given, "sweep")) || sweep_check_command(spec, err)) &&
           check_spec(cli, request, spec, &accepted, err) &&
           check_mount_points(request, &accepted, err) &&
           (!json_object_get(given, "runtime_env") ||
            environment_check(packed_working_dir(request), &cli->options.environment.excludes,
                              &accepted, json_object_get(given, "runtime_env"), err)) &&
           (!has_command || needs_no_folder || check_no_file_is_named(cli, spec, err));
}

/* Once the request is known to be valid. */
static void review(const struct cli *cli, struct job_request *request) {
    const struct pack_list *working_dir = packed_working_dir(request);
    OWNED(drop_json) json_t *spec = resulting_spec(request);
    if (json_object_get(request->spec, "entrypoint"))
        pitfalls_of_command(cli, spec, working_dir);
    /* A job file's `source` is that of the code that the file names. */
    if (cli->options.environment.working_dir || cli->options.environment.no_working_dir)
        json_object_del(request->spec, "source");
    if (working_dir)
        request->source = source_of(&request->working_dir->checkout, working_dir,
                                    json_object_get(spec, "runtime_env"));
}

/* A shell replaces an unquoted ~ with the user's home, which is not the job's. */
static void warn_of_mounts_in_own_home(const struct cli *cli) {
    const char *home = getenv("HOME");
    for (size_t i = 0; home && strlen(home) > 1 && i < cli->arguments.given_count; i++) {
        const struct given_flag *given = &cli->arguments.given[i];
        if (text_equal(given->flag->name, "mount") && path_lies_in(given->value, home))
            say_warning("--mount %s is in your home here, but the job has a home of its own. To "
                        "mount in that, keep the ~ from your shell: --mount '~%s'",
                        given->value, given->value + strlen(home));
    }
}

static bool assemble(struct cli *cli, struct job_request *request, struct error *err) {
    const json_t *earlier = request->earlier;
    const char *file = cli->options.file;
    if (request->entry)
        request->spec = json_incref(request->entry);
    else if (!file)
        request->spec = json_object();
    else if (!read_mapping(file, &request->spec, err))
        return false;
    OWNED(drop_memory) char *file_folder = path_parent(file ? file : "-");
    json_t *spec = request->spec;
    pitfalls_of_file(file, spec);
    if (earlier)
        spec_change_begin(cli, earlier, spec);
    warn_of_mounts_in_own_home(cli);
    return set_entrypoint(cli, earlier, spec, err) &&
           bindings_apply(cli, job_bindings, spec, err) && start_at_resolve(spec, err) &&
           sweep_flags_apply(&cli->options.job, earlier, spec, err) &&
           set_webhook_secret(&cli->options.job, earlier, spec, err) &&
           named_jobs_find(cli, request, err) && add_environment(cli, file_folder, request, err) &&
           (!earlier || spec_change_finish(cli, earlier, spec, err));
}

bool job_request_build(struct cli *cli, struct job_request *request, struct error *err) {
    if (!assemble(cli, request, err) || !check_request(cli, request, err))
        return false;
    review(cli, request);
    return true;
}

void job_request_suit_server(struct job_request *request, const json_t *version) {
    if (request->source && server_has_trees(version))
        json_object_set(request->spec, "source", request->source);
    if (version && !server_has_trees(version))
        json_object_del(json_object_get(request->spec, "runtime_env"), "requires_python");
}

void job_request_name_packages(struct job_request *request) {
    json_t *env = json_object_get(request->spec, "runtime_env");
    if (request->working_dir)
        json_object_set_new(env, "working_dir", json_string(request->working_dir->id));
    for (size_t i = 0; i < request->module_count; i++)
        json_array_set_new(json_object_get(env, "py_modules"), request->modules[i].place,
                           json_string(request->modules[i].upload->id));
}

void job_request_clear(struct job_request *request) {
    json_decref(request->spec);
    json_decref(request->source);
    free(request->modules);
    *request = (struct job_request){0};
}
