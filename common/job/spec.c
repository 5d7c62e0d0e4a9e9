/* The top level of the job spec, and patches to it. */
#include "job/spec.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "job/spec_parts.h"

#define MAX_NAME_SIZE 64
#define MAX_NODES 4096
#define MAX_RETRIES 1000
#define MAX_STOP_GRACE DAY
/* Half of what Linux allows by default, which leaves room for the worker's own variables. */
#define MAX_EXEC_TOTAL MIB

const struct key_hint spec_key_hints[] = {
    {"cpus", "resources.cpus"},
    {"num_cpus", "resources.cpus"},
    {"entrypoint_num_cpus", "resources.cpus"},
    {"gpus", "resources.gpus"},
    {"num_gpus", "resources.gpus"},
    {"entrypoint_num_gpus", "resources.gpus"},
    {"memory", "resources.memory"},
    {"mem", "resources.memory"},
    {"enforce_memory", "resources.enforce_memory"},
    {"gpu_model", "resources.gpu_model"},
    {"gpu_memory", "resources.gpu_memory"},
    {"custom", "resources.custom"},
    {"working_dir", "runtime_env.working_dir"},
    {"workdir", "runtime_env.working_dir"},
    {"subdir", "runtime_env.subdir"},
    {"py_modules", "runtime_env.py_modules"},
    {"pip", "runtime_env.pip"},
    {"requirements", "runtime_env.pip"},
    {"pip_options", "runtime_env.pip_options"},
    {"conda", "runtime_env.conda"},
    {"project", "runtime_env.project"},
    {"python", "runtime_env.python"},
    {"system_packages", "runtime_env.system_packages"},
    {"env_vars", "runtime_env.env_vars"},
    {"env", "runtime_env.env_vars"},
    {"expand_env_vars", "runtime_env.expand_env_vars"},
    {"build_vars", "runtime_env.build_vars"},
    {"setup_timeout", "runtime_env.setup_timeout"},
    {"refresh", "runtime_env.refresh"},
    {"command", "entrypoint, at the top level"},
    {"cmd", "entrypoint, at the top level"},
    {"num_nodes", "nodes, at the top level"},
    {"nnodes", "nodes, at the top level"},
    {"nodes", "nodes, at the top level"},
    {"depends_on", "after, at the top level"},
    {"dependencies", "after, at the top level"},
    {"timeout", "time_limit, at the top level"},
    {"time_limit", "time_limit, at the top level"},
    {"secrets", "secrets, at the top level"},
    {"node_selector", "node_selector, at the top level"},
    {NULL, NULL},
};

bool name_is_valid(const char *name) {
    if (!name || !isalnum((unsigned char)*name))
        return false;
    size_t size = 0;
    for (; name[size]; size++)
        if (!isalnum((unsigned char)name[size]) && !strchr("._@-", name[size]))
            return false;
    return size <= MAX_NAME_SIZE;
}

bool package_id_is_valid(const char *id) {
    return id && text_starts_with(id, "sha256:") && strspn(id + 7, "0123456789abcdef") == 64 &&
           !id[7 + 64];
}

const char *job_spec_queue_name(const json_t *request) {
    const char *name = json_get_text(request, "queue");
    return name_is_valid(name) ? name : "default";
}

/* Each step reads some keys of the request, and sets their accepted form in `spec`. */
struct parser {
    struct section request;
    const struct queue_settings *queue;
    bool admin;
    json_t *spec;
    struct error *err;
};

static bool set(const struct parser *parser, const char *key, json_t *value) {
    json_object_set_new_nocheck(parser->spec, key, value);
    return true;
}

static bool parse_entrypoint(const struct parser *parser) {
    struct section request = parser->request;
    const json_t *given = field_get(request, "entrypoint");
    OWNED(drop_json) json_t *entrypoint = json_is_string(given) ? scalar_as_text(given) : NULL;
    if (json_is_array(given) && !text_list_parse(request, "entrypoint", &entrypoint, parser->err))
        return false;
    const char *first =
        json_string_value(json_is_array(entrypoint) ? json_array_get(entrypoint, 0) : entrypoint);
    if (!first || !first[strspn(first, " \t\r\n")])
        return fail_member(parser->err, request, "entrypoint",
                           "must be the command to run: a shell line such as \"python train.py\", "
                           "or a list of words.");
    if (json_string_length(entrypoint) > MAX_EXEC_STRING)
        return fail_member(parser->err, request, "entrypoint",
                           "is longer than the %d bytes that Linux allows an argument. Put the "
                           "script in a file in the working dir.",
                           MAX_EXEC_STRING);
    return set(parser, "entrypoint", TAKE(entrypoint));
}

static bool parse_label(const struct parser *parser, const char *key) {
    json_t *given = field_get(parser->request, key);
    /* A customer's number serves as a share key. */
    if (json_is_integer(given))
        return set(parser, key, scalar_as_text(given));
    const char *text;
    return field_text(parser->request, key, MAX_LABEL_SIZE, &text, parser->err) &&
           set(parser, key, given ? json_incref(given) : json_null());
}

static bool names_any(struct section section) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)section.object, key, value) {
        if (!json_is_null(value))
            return true;
    }
    return false;
}

static bool parse_resources(const struct parser *parser) {
    struct section given;
    OWNED(drop_json) json_t *resources = resources_new();
    if (!field_section(parser->request, "resources", "resources", &given, parser->err) ||
        !resources_apply(given, resources, parser->err))
        return false;
    if (!names_any(given)) {
        given.object = field_get((struct section){parser->queue->json, ""}, "default_resources");
        if (given.object)
            json_object_update(resources, (json_t *)given.object);
    }
    int64_t gpus = json_get_thousandths(resources, "gpus");
    if (gpus && parser->queue->cpus_per_gpu && !field_get(given, "cpus")) {
        double cpus = (double)gpus / WHOLE * (double)parser->queue->cpus_per_gpu;
        cpus = cpus < 1e12 ? cpus + 0.5 : 1e12;
        json_object_set_new(resources, "cpus", json_thousandths(max_i64((int64_t)cpus, 1)));
    }
    return set(parser, "resources", TAKE(resources));
}

/* A key that a function of spec_parts.h reads. */
static bool parse_part(const struct parser *parser, const char *key,
                       bool (*parse)(struct section, json_t **, struct error *)) {
    json_t *accepted;
    return parse(parser->request, &accepted, parser->err) && set(parser, key, accepted);
}

static bool parse_selector(const struct parser *parser) {
    return parse_part(parser, "node_selector", selector_parse);
}

static bool parse_gang(const struct parser *parser) {
    int64_t nodes = 1;
    if (!field_integer(parser->request, "nodes", 1, MAX_NODES, &nodes, parser->err))
        return false;
    const char *launcher = json_get_text(parser->request.object, "launcher");
    if (field_get(parser->request, "launcher") && !text_equal(launcher, "ray") &&
        !text_equal(launcher, "mpi"))
        return fail_member(
            parser->err, parser->request, "launcher",
            "must be \"ray\" or \"mpi\". torchrun needs none: run it as the command.");
    return set(parser, "nodes", json_integer(nodes)) &&
           set(parser, "launcher", json_text(launcher));
}

static bool parse_queue(const struct parser *parser) {
    const json_t *given = field_get(parser->request, "queue");
    if (given && !name_is_valid(json_string_value(given)))
        return fail_member(parser->err, parser->request, "queue",
                           "must be a queue's name: up to %d letters, digits and \"._@-\".",
                           MAX_NAME_SIZE);
    return set(parser, "queue", json_string(parser->queue->name));
}

static bool parse_priority(const struct parser *parser, int64_t priority) {
    if (!field_integer(parser->request, "priority", -MAX_PRIORITY, MAX_PRIORITY, &priority,
                       parser->err))
        return false;
    if (priority > parser->queue->max_priority && !parser->admin) {
        field_error(parser->err, parser->request, "priority",
                    "is %lld, but queue %s allows at most %d. Lower it, or ask an admin.",
                    (long long)priority, parser->queue->name, parser->queue->max_priority);
        parser->err->kind = ERROR_FORBIDDEN;
        return false;
    }
    return set(parser, "priority", json_integer(priority));
}

/* `limit` is the one that the job has so far, or 0. */
static bool parse_time_limit(const struct parser *parser, int64_t limit) {
    int64_t most = parser->queue->max_time_limit;
    if (!limit)
        limit = parser->queue->default_time_limit ? parser->queue->default_time_limit : most;
    if (!field_time_limit(parser->request, "time_limit", &limit, parser->err))
        return false;
    if (most && (!limit || limit > most))
        return fail_member(parser->err, parser->request, "time_limit",
                           "is %s, but queue %s allows at most %s. Lower it, or use another queue.",
                           limit ? format_duration(limit).text : "none", parser->queue->name,
                           format_duration(most).text);
    return set(parser, "time_limit", json_seconds_or_null(limit));
}

static bool parse_timers(const struct parser *parser) {
    int64_t timeout = 0, grace = 10 * SECOND;
    if (!field_time_limit(parser->request, "queue_timeout", &timeout, parser->err) ||
        !field_duration(parser->request, "stop_grace", &grace, parser->err))
        return false;
    if (grace > MAX_STOP_GRACE)
        return fail_member(parser->err, parser->request, "stop_grace", "may be at most %s.",
                           format_duration(MAX_STOP_GRACE).text);
    return set(parser, "queue_timeout", json_seconds_or_null(timeout)) &&
           set(parser, "stop_grace", json_thousandths(grace));
}

static bool parse_retries(const struct parser *parser, const char *key, int64_t count) {
    return field_integer(parser->request, key, 0, MAX_RETRIES, &count, parser->err) &&
           set(parser, key, json_integer(count));
}

static bool parse_on_unschedulable(const struct parser *parser) {
    const json_t *given = field_get(parser->request, "on_unschedulable");
    const char *choice = given ? json_string_value(given) : "warn";
    if (!text_equal(choice, "warn") && !text_equal(choice, "fail"))
        return fail_member(parser->err, parser->request, "on_unschedulable",
                           "must be \"warn\" or \"fail\".");
    return set(parser, "on_unschedulable", json_string(choice));
}

static bool parse_keep(const struct parser *parser) {
    if (field_is_none(parser->request, "keep"))
        return set(parser, "keep", json_string("none"));
    int64_t keep = -1;
    return field_duration(parser->request, "keep", &keep, parser->err) &&
           set(parser, "keep", keep < 0 ? json_null() : json_thousandths(keep));
}

static bool parse_metadata(const struct parser *parser) {
    struct section given;
    if (!field_section(parser->request, "metadata", "metadata", &given, parser->err))
        return false;
    if (json_object_size(given.object) > MAX_METADATA_KEYS)
        return fail_member(parser->err, parser->request, "metadata", "may have at most %d keys.",
                           MAX_METADATA_KEYS);
    OWNED(drop_json) json_t *metadata = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)given.object, key, value) {
        if (!text_is_label(key, MAX_LABEL_SIZE))
            return fail_member(parser->err, parser->request, "metadata",
                               "needs keys of 1 to %d bytes on one line.", MAX_LABEL_SIZE);
        if (json_is_null(value))
            continue;
        json_t *text = scalar_as_text(value);
        if (json_object_set_new(metadata, key, text) != 0 ||
            json_string_length(text) > MAX_METADATA_VALUE)
            return fail_member(parser->err, given, key,
                               "must be a string of at most %d bytes without NUL, a number or a "
                               "boolean.",
                               MAX_METADATA_VALUE);
    }
    return set(parser, "metadata", TAKE(metadata));
}

/* What a string, a list of strings or an object of variables takes of exec's room. */
static size_t exec_size(const json_t *json) {
    const size_t overhead = sizeof(char *) + 2;
    size_t size = json_string_length(json), index;
    const char *name;
    json_t *value;
    json_array_foreach (json, index, value) {
        size += json_string_length(value) + overhead;
    }
    json_object_foreach ((json_t *)json, name, value) {
        size += strlen(name) + json_string_length(value) + overhead;
    }
    return size;
}

static bool check_variables(const struct parser *parser, struct section secrets) {
    const json_t *env = json_object_get(parser->spec, "runtime_env");
    const json_t *env_vars = json_object_get(env, "env_vars");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)secrets.object, name, value) {
        if (json_object_get(env_vars, name))
            return fail_member(parser->err, secrets, name,
                               "is also among runtime_env.env_vars, where anyone who sees the job "
                               "can read it. Keep one of the two.");
    }
    size_t arguments = exec_size(json_object_get(parser->spec, "entrypoint"));
    size_t variables = exec_size(env_vars) + exec_size(secrets.object);
    if (arguments + variables <= MAX_EXEC_TOTAL)
        return true;
    return fail_field(parser->err, arguments > variables ? "entrypoint" : "runtime_env.env_vars",
                      "The command and its variables come to %s; the limit is %s. Put large "
                      "values in files in the working dir.",
                      format_size((int64_t)(arguments + variables)).text,
                      format_size(MAX_EXEC_TOTAL).text);
}

static bool parse_secrets(const struct parser *parser, json_t **secrets) {
    struct section given;
    return field_section(parser->request, "secrets", "secrets", &given, parser->err) &&
           variables_parse(given, secrets, parser->err) &&
           check_variables(parser, (struct section){*secrets, given.path});
}

static bool parse_sweep(const struct parser *parser, const json_t *secrets) {
    if (!parse_part(parser, "sweep", sweep_parse))
        return false;
    const char *name = sweep_param_among(json_object_get(parser->spec, "sweep"), secrets);
    return !name ||
           fail_member(parser->err, parser->request, "sweep",
                       "has the parameter %s, which is also a secret. Keep one of the two.", name);
}

static bool parse_webhook(const struct parser *parser, char **secret) {
    json_t *webhook;
    return webhook_parse(parser->request, &webhook, secret, parser->err) &&
           set(parser, "webhook", webhook);
}

bool job_spec_parse(const json_t *request, const struct queue_settings *queue, bool admin,
                    struct job_spec *out, struct error *err) {
    /* clang-format off */
    static const char *const keys[] = {
        "entrypoint", "name", "resources", "node_selector", "runtime_env", "secrets", "outputs",
        "queue", "priority", "share_key", "time_limit", "queue_timeout", "stop_grace", "retries",
        "node_loss_retries", "on_unschedulable", "after", "sweep", "nodes", "launcher", "keep",
        "metadata", "webhook", NULL};
    /* clang-format on */
    OWNED(drop_json) json_t *spec = json_object();
    OWNED(drop_json) json_t *secrets = NULL;
    OWNED(drop_memory) char *webhook_secret = NULL;
    struct parser parser = {.queue = queue, .admin = admin, .spec = spec, .err = err};
    bool valid =
        section_of_request(request, "A job spec", &parser.request, err) &&
        fields_known(parser.request, keys, spec_key_hints, err) && parse_entrypoint(&parser) &&
        parse_label(&parser, "name") && parse_resources(&parser) && parse_selector(&parser) &&
        parse_part(&parser, "runtime_env", runtime_env_parse) && parse_secrets(&parser, &secrets) &&
        parse_part(&parser, "outputs", outputs_parse) && parse_queue(&parser) &&
        parse_priority(&parser, min_i64(0, queue->max_priority)) &&
        parse_label(&parser, "share_key") && parse_time_limit(&parser, 0) &&
        parse_timers(&parser) && parse_retries(&parser, "retries", 0) &&
        parse_retries(&parser, "node_loss_retries", 3) && parse_on_unschedulable(&parser) &&
        parse_part(&parser, "after", after_parse) && parse_sweep(&parser, secrets) &&
        parse_gang(&parser) && parse_keep(&parser) && parse_metadata(&parser) &&
        parse_webhook(&parser, &webhook_secret);
    if (valid)
        *out = (struct job_spec){TAKE(spec), TAKE(secrets), TAKE(webhook_secret)};
    return valid;
}

void job_spec_clear(struct job_spec *spec) {
    json_decref(spec->json);
    json_decref(spec->secrets);
    free(spec->webhook_secret);
    *spec = (struct job_spec){0};
}

static bool apply_patch(const struct parser *parser) {
    struct section patch = parser->request, resources;
    json_t *spec = parser->spec;
    /* What the job has must also be allowed in the queue that it moves to. */
    bool moves = !text_equal(json_get_text(spec, "queue"), parser->queue->name);
    return field_section(patch, "resources", "resources", &resources, parser->err) &&
           resources_apply(resources, json_object_get(spec, "resources"), parser->err) &&
           (!field_get(patch, "node_selector") || parse_selector(parser)) && parse_queue(parser) &&
           (!(moves || field_get(patch, "priority")) ||
            parse_priority(parser, json_get_integer(spec, "priority"))) &&
           (!(moves || field_get(patch, "time_limit")) ||
            parse_time_limit(parser, json_get_thousandths(spec, "time_limit"))) &&
           (!field_get(patch, "keep") || parse_keep(parser));
}

bool job_spec_patch(const json_t *accepted, const json_t *patch, const struct queue_settings *queue,
                    bool admin, json_t **out, enum patch_scope *scope, const char **field,
                    struct error *err) {
    /* The narrowest scope first. */
    static const char *const keys[] = {"resources",  "node_selector", "priority", "queue",
                                       "time_limit", "keep",          NULL};
    static const char changeable[] =
        "resources, node_selector, priority, queue, time_limit and keep";
    OWNED(drop_json) json_t *spec = json_deep_copy(accepted);
    struct parser parser = {.queue = queue, .admin = admin, .spec = spec, .err = err};
    if (!section_of_request(patch, "A patch", &parser.request, err))
        return false;
    if (!fields_known(parser.request, keys, spec_key_hints, err)) {
        struct error unknown = *err;
        if (json_object_get(accepted, unknown.field))
            field_error(err, parser.request, unknown.field,
                        "cannot be changed after submission; only %s can.", changeable);
        return false;
    }
    const char *const *first = keys;
    while (*first && !field_get(parser.request, *first))
        first++;
    if (!*first)
        return fail(err, ERROR_INVALID, "The patch changes nothing. It may have %s.", changeable);
    if (!apply_patch(&parser))
        return false;
    *field = *first;
    *scope = text_equal(*first, "keep")         ? PATCH_ANY_JOB
             : text_equal(*first, "time_limit") ? PATCH_LIVE_JOB
                                                : PATCH_QUEUED_JOB;
    *out = TAKE(spec);
    return true;
}

void job_spec_packages(const json_t *accepted, struct strings *ids, struct strings *fields) {
    const json_t *env = json_object_get(accepted, "runtime_env");
    const char *working_dir = json_get_text(env, "working_dir");
    if (package_id_is_valid(working_dir)) {
        strings_add(ids, working_dir);
        strings_add(fields, "runtime_env.working_dir");
    }
    const json_t *modules = json_object_get(env, "py_modules");
    for (size_t i = 0; i < json_array_size(modules); i++) {
        strings_add(ids, json_string_value(json_array_get(modules, i)));
        strings_add(fields, "runtime_env.py_modules");
    }
}
