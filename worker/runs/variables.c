#include "worker/runs/variables.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "protocol/launch.h"
#include "worker/gpu/access.h"
#include "worker/runs/threads.h"

/* docs/workers.md lists these. */
static const char *const inherited_names[] = {
    "PATH", "HOME", "LANG", "LANGUAGE", "LC_*", "TZ",
    /* Libraries and Pythons */
    "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "PYENV_ROOT", "PYENV_VERSION",
    /* Proxies */
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy",
    "no_proxy",
    /* Certificates */
    "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
    /* Installers */
    "PIP_*", "UV_*", "CONDA_*", "CONDARC", "MAMBA_*", "MAMBARC",
    /* Model hubs */
    "HF_*", "TRANSFORMERS_*", "TORCH_HOME"};

/* Credentials, and the state of whatever environment the worker was started from. */
static const char *const withheld_names[] = {"HF_*TOKEN*",        "UV_PUBLISH_*",
                                             "CONDA_PREFIX*",     "CONDA_SHLVL",
                                             "CONDA_DEFAULT_ENV", "CONDA_PROMPT_MODIFIER"};

/* Folders that all jobs would write to, which inside walls they cannot. */
static const char *const cache_names[] = {"*_CACHE", "*_CACHE_DIR", "HF_HOME", "TORCH_HOME",
                                          "CONDA_PKGS_DIRS"};
/* What describes the node's own software, which an image does not have. */
static const char *const software_names[] = {"LANG",      "LANGUAGE",  "LC_*",    "LD_LIBRARY_PATH",
                                             "CUDA_HOME", "CUDA_PATH", "PYENV_*", "CONDA*",
                                             "MAMBA*",    "UV_PYTHON*"};

/* What a launcher or a batch system told the worker of its own place. A job would take it for its
 * own: with SLURM_NTASKS, Lightning makes every node rank 0. */
static const char *const placement_names[] = {
    "SLURM_NTASKS*", "SLURM_NPROCS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID",
    "SLURM_NNODES",  "PMI_*",        "PMIX_*",       "OMPI_COMM_*",   "MV2_COMM_*",
    "RANK",          "NODE_RANK",    "GROUP_RANK",   "LOCAL_RANK",    "*WORLD_SIZE",
    "MASTER_ADDR",   "MASTER_PORT",  "PET_*",        "TORCHELASTIC_*"};

static bool matches(const char *name, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool is_passed(const char *name, const struct strings *passed) {
    if (matches(name, placement_names, COUNT_OF(placement_names)))
        return strings_contain(passed, name);
    return matches(name, (const char *const *)passed->items, passed->count);
}

static void set(json_t *variables, const char *name, const char *value) {
    json_object_set_new(variables, name, json_text(value));
}

json_t *variables_to_inherit(char *const *environment, const struct strings *passed,
                             const char *token) {
    json_t *variables = json_pack("{s:s}", "PATH", "/usr/local/bin:/usr/bin:/bin");
    for (; *environment; environment++) {
        const char *equals = strchr(*environment, '=');
        if (!equals || (token && strstr(equals, token)))
            continue;
        OWNED(drop_memory) char *name = xstrndup(*environment, (size_t)(equals - *environment));
        bool usual = matches(name, inherited_names, COUNT_OF(inherited_names)) &&
                     !matches(name, withheld_names, COUNT_OF(withheld_names));
        if ((usual || is_passed(name, passed)) && !text_starts_with(name, "JOBSUBMIT_"))
            set(variables, name, equals + 1);
    }
    return variables;
}

const char *variables_home_of(const struct node *node, const struct account *account) {
    const char *own = account->uid == geteuid() ? json_get_text(node->inherited, "HOME") : NULL;
    return own ? own : account->home;
}

json_t *variables_of_account(const struct node *node, const struct account *account) {
    json_t *variables = json_deep_copy(node->inherited);
    set(variables, "HOME", variables_home_of(node, account));
    set(variables, "USER", account->name);
    set(variables, "LOGNAME", account->name);
    set(variables, "SHELL", node->shell);
    OWNED(drop_memory)
    char *path = xasprintf("%s:%s", node->state_dir.bin, json_get_text(variables, "PATH"));
    set(variables, "PATH", path);
    return variables;
}

void variables_fit_to_walls(const struct node *node, const struct job_spec *spec,
                            json_t *inherited) {
    bool has_image = spec->runtime_env.image != NULL;
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe (inherited, next, name, value) {
        if ((matches(name, cache_names, COUNT_OF(cache_names)) &&
             *json_string_value(value) == '/') ||
            (has_image && matches(name, software_names, COUNT_OF(software_names))))
            json_object_del(inherited, name);
    }
    if (!has_image)
        set(inherited, "HOME", node->state_dir.home);
}

json_t *variables_identifying(const struct node *node, const struct assignment *assignment) {
    return json_pack("{s:s, s:o, s:s}", "JOBSUBMIT_JOB_ID", assignment->job_id, "JOBSUBMIT_ATTEMPT",
                     json_sprintf("%" PRId64, assignment->attempt), "JOBSUBMIT_NODE", node->name);
}

static void set_servers(json_t *variables, const struct strings *servers, const char *first) {
    OWNED(buffer_clear) struct buffer list = {0};
    buffer_add_text(&list, first);
    for (size_t i = 0; servers->count > 1 && i < servers->count; i++)
        if (!text_equal(servers->items[i], first))
            buffer_printf(&list, ",%s", servers->items[i]);
    set(variables, "JOBSUBMIT_SERVERS", list.data);
}

static void set_paths(json_t *variables, const struct launch_plan *launch_plan) {
    const char *results = launch_plan->results;
    set(variables, "JOBSUBMIT_CHECKPOINT_DIR", launch_plan->checkpoint);
    json_object_set_new(variables, "JOBSUBMIT_OUTPUT_DIR",
                        json_sprintf("%s/" RUN_OUTPUTS, results));
    json_object_set_new(variables, "JOBSUBMIT_RESULT_FILE",
                        json_sprintf("%s/" RUN_RESULT, results));
    json_object_set_new(variables, "JOBSUBMIT_PROGRESS_FILE",
                        json_sprintf("%s/" RUN_PROGRESS, results));
    json_object_set_new(variables, "JOBSUBMIT_METRICS_FILE",
                        json_sprintf("%s/" RUN_METRICS, results));
    if (launch_plan->spec.after.count)
        json_object_set_new(variables, "JOBSUBMIT_INPUT_DIR",
                            json_sprintf("%s/" RUN_SCRATCH "/inputs", launch_plan->folder));
}

/* What the job cannot override, since the service relies on it. */
static void set_identity(json_t *variables, const struct node *node,
                         const struct assignment *assignment, const char *url, bool has_walls) {
    json_object_update_new(variables, variables_identifying(node, assignment));
    set(variables, "JOBSUBMIT_URL", url);
    set_servers(variables, &node->options.servers, url);
    set(variables, "JOBSUBMIT_TOKEN", assignment->token);
    if (node->ca_file)
        set(variables, "JOBSUBMIT_CA_FILE", node->ca_file);
    (has_walls ? gpu_access_set_variables : gpus_set_variables)(&node->gpu_source, &node->inventory,
                                                                assignment->gpus, variables);
    set(variables, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

static void set_allotment(json_t *variables, const struct resources *resources) {
    set(variables, "JOBSUBMIT_CPUS", format_amount(resources->cpus).text);
    set(variables, "JOBSUBMIT_GPUS", format_amount(resources->gpus).text);
    if (resources->memory)
        json_object_set_new(variables, "JOBSUBMIT_MEMORY",
                            json_sprintf("%" PRId64, resources->memory));
}

static void set_trial(json_t *variables, const struct assignment *assignment,
                      const json_t *params) {
    json_object_update(variables, (json_t *)params);
    if (assignment->index.present)
        json_object_set_new(variables, "JOBSUBMIT_INDEX",
                            json_sprintf("%" PRId64, assignment->index.value));
}

static void list_replaceable(const json_t *defaults, const json_t *own, struct strings *names) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)defaults, name, value) {
        if (!json_object_get(own, name))
            strings_add(names, name);
    }
}

json_t *variables_of_job(const struct node *node, const struct assignment *assignment,
                         struct launch_plan *launch_plan, const json_t *inherited,
                         const char *url) {
    const struct job_spec *spec = &launch_plan->spec;
    OWNED(drop_json) json_t *params = json_loads(assignment->params, 0, NULL);
    /* A trial's parameter wins over an entry of env_vars, which setup would otherwise put back. */
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value)
        json_object_del(spec->runtime_env.env_vars, name);

    json_t *variables = json_deep_copy(inherited);
    threads_set_variables(spec, params, variables);
    set(variables, "PYTHONUNBUFFERED", "1");
    OWNED(drop_json) json_t *own = json_object();
    set(own, "TMPDIR", launch_plan->walls ? WALLED_TEMPORARY : launch_plan->temporary);
    json_object_update(own, spec->runtime_env.env_vars);
    json_object_update(own, assignment->secrets);
    set_trial(own, assignment, params);
    set_allotment(own, &spec->resources);
    set_paths(own, launch_plan);
    set_identity(own, node, assignment, url, launch_plan->walls != NULL);
    if (spec->runtime_env.image)
        list_replaceable(variables, own, &launch_plan->walls->replaceable);
    json_object_update(variables, own);
    return variables;
}
