/* The job spec: checked, and brought to the one form that is stored and shown. Its fields are the
 * rows of spec/table.c. */
#pragma once

#include "job/mounts.h"
#include "job/package_id.h"
#include "job/queue_settings.h"

#define MAX_TRIALS 100000
#define MAX_OUTPUT_GLOBS 1000
#define MAX_PY_MODULES 100
#define MAX_METADATA_KEYS 64
#define STALL_NEVER (-1)
#define MAX_METADATA_VALUE 1700 /* With its key, it fits an entry of a database index. */

/* In these structs a text or a JSON value that was not given is NULL, and a limit of 0 is none.
 * Amounts are thousandths, sizes bytes, and durations milliseconds. JSON remains only where the
 * user chooses the keys. */

struct text_or_list {
    char *text;
    struct strings list;
    bool is_list; /* Even an empty one. */
};

struct resources {
    int64_t cpus, gpus, memory, gpu_memory;
    bool enforce_memory;
    char *gpu_model;
    struct named_amounts custom;
};

struct runtime_env {
    char *working_dir, *subdir, *project, *script, *python, *requires_python, *image;
    struct strings py_modules, pip_options, build_vars, extras, groups, build_after;
    struct text_or_list pip; /* A file's path, or requirements. */
    json_t *conda;           /* A path or a name, or an environment file's content. */
    json_t *env_vars;        /* An object of strings. */
    bool system_packages, expand_env_vars, refresh;
    int64_t setup_timeout;
};

struct dependency {
    char *job;
    char *on; /* "success", "failure" or "any". */
};

struct dependencies {
    struct dependency *items;
    size_t count;
};

struct job_spec {
    struct text_or_list entrypoint; /* A shell line, or a program and its arguments. */
    char *name, *queue, *share_key;
    struct resources resources;
    struct runtime_env runtime_env;
    struct strings outputs;
    int64_t time_limit, queue_timeout, stop_grace;
    struct dependencies after;
    struct job_mounts mounts;
    json_t *datasets; /* Or NULL; see job_spec_dataset. */
    int64_t nodes;
    char *launcher; /* "ray" or "mpi". */
    json_t *metadata, *sweep, *source;
    char *resume_from;
    char *start_at; /* See job_spec_start_at. */
    bool sandbox;   /* As it asked; an image or its worker may bring one all the same. */
    json_t *checkpoint_interval; /* Seconds, or "none". */
    json_t *stall_after;         /* Likewise. */
    json_t *warn_signal;
    int64_t debug_hold;
    json_t *metrics; /* Patterns by name, or NULL. */
    bool preemptible;
    char *webhook_url;

    /* Only of a request: these two are sealed, and never part of the spec's text. */
    json_t *secrets; /* An object of strings, perhaps empty. */
    char *webhook_secret;

    /* The accepted form, from which the members are decoded. It has every top-level key and every
     * key of `resources`, but only the keys of `runtime_env` that were given. */
    json_t *accepted;
};

/* The queue that a request names, or "default". job_spec_parse reports a malformed one. */
const char *job_spec_queue_name(const json_t *request);
/* Applies the queue's defaults and refuses what exceeds its maxima; only an admin may pass
 * max_priority (ERROR_FORBIDDEN). An error names the field. */
bool job_spec_parse(const json_t *request, const struct queue_settings *queue, bool admin,
                    struct job_spec *out, struct error *err);
/* From the accepted form, to which it keeps a reference. Refuses a missing or mistyped field. */
bool job_spec_decode(json_t *accepted, struct job_spec *out, struct error *err);
bool job_spec_from_text(const char *text, struct job_spec *out, struct error *err);
/* The text that is stored, and that replies and assignments carry. */
char *job_spec_to_text(const struct job_spec *spec);
void job_spec_clear(struct job_spec *spec);

/* Which jobs a field may be changed on, the narrowest last. */
enum patch_scope { PATCH_NEVER, PATCH_ANY_JOB, PATCH_LIVE_JOB, PATCH_QUEUED_JOB };

struct spec_patch {
    struct job_spec spec; /* As it is afterwards. */
    json_t *changed;      /* Its keys and those that a new queue imposes, with their values. */
    enum patch_scope scope;
    const char *field; /* The key that set the scope. */
};

/* Applies the body of PATCH /jobs/{id}. Keys of `resources` are merged; `queue` is the one that
 * the job will be in. */
bool job_spec_patch(const struct job_spec *spec, const json_t *patch,
                    const struct queue_settings *queue, bool admin, struct spec_patch *out,
                    struct error *err);
void spec_patch_clear(struct spec_patch *patch);
/* Of a top-level key. */
enum patch_scope job_spec_patch_scope(const char *key);

/* 0 unless it is a sweep. */
int64_t job_spec_trial_count(const struct job_spec *spec);
/* A parameter of its sweep that is also one of `variables`, or NULL. */
const char *job_spec_param_among(const struct job_spec *spec, const json_t *variables);
/* Adds a JSON array with the parameters of each trial of a sweep. */
void job_spec_add_trial_params(const struct job_spec *spec, struct buffer *out);
/* The text of the spec that a sweep's trials share. */
char *job_spec_of_trials(const struct job_spec *spec);

/* Adds the ids of the packages that it names, and for each the field that does. */
void job_spec_packages(const struct job_spec *spec, struct strings *ids, struct strings *fields);
/* The jobs that it waits for: those of `after`, then the others whose outputs it mounts. The caller
 * frees `items`, whose texts stay the spec's. Adds to `fields` the one that names each. */
struct dependencies job_spec_dependencies(const struct job_spec *spec, struct strings *fields);
bool job_spec_has_dependencies(const struct job_spec *spec);

/* What the server found for a mount at the submission. */
struct mounted_dataset {
    const char *tree; /* NULL for another kind of mount. */
    int64_t size, files;
};

struct mounted_dataset job_spec_dataset(const struct job_spec *spec, const struct job_mount *mount);

struct warn_signal {
    int number; /* 0: none. */
    int64_t before;
};

struct warn_signal job_spec_warn_signal(const struct job_spec *spec);
/* 0: at once. */
int64_t job_spec_start_at(const struct job_spec *spec);
/* 0: it is saved only at an attempt's end. */
int64_t job_spec_checkpoint_interval(const struct job_spec *spec);
/* 0: the server's; STALL_NEVER for "none". */
int64_t job_spec_stall_after(const struct job_spec *spec);
/* Whether it asks for a sandbox or an image. A worker may give it a sandbox all the same. */
bool job_spec_wants_walls(const struct job_spec *spec);
/* Whether Ray is to be fitted to the job: it has the launcher "ray", or RAY_ADDRESS=local. */
bool job_spec_has_own_ray(const struct job_spec *spec);

/* For owners, nodes and queues: 1 to 64 letters, digits and "._@-", the first a letter or digit. */
bool name_is_valid(const char *name);
/* Letters, digits and underscores, and no digit first. */
bool variable_name_is_valid(const char *name);
/* Whether a string under `conda` is the path of a file, and not an environment's name or prefix. */
bool conda_names_a_file(const char *text);
/* Whether the path under `pip`, which may be NULL, is that of a pylock.toml or pylock.NAME.toml. */
bool pip_names_a_pylock(const char *path);
/* Whether a list of pip's requirements or of conda's specs has that package. */
bool requirements_include(const json_t *list, const char *name);
