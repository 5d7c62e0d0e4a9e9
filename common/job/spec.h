/* The job spec: checked, and brought to the one form that is stored and shown. */
#pragma once

#include "job/queue_settings.h"

#define MAX_TRIALS 100000
#define MAX_PY_MODULES 100
#define MAX_METADATA_KEYS 64
#define MAX_METADATA_VALUE 1700 /* With its key, it fits an entry of a database index. */

/* `json` has every top-level key and every key of `resources`, with defaults, and null for no
 * limit; sizes are bytes and durations seconds. `runtime_env` has only the keys that were given,
 * with env_vars as strings. `keep` is null for the server's default, "none", or seconds. */
struct job_spec {
    json_t *json;
    json_t *secrets;      /* An object of strings, perhaps empty; never part of `json`, */
    char *webhook_secret; /* nor is this, which may be NULL. */
};

/* The queue that a request names, or "default". job_spec_parse reports a malformed one. */
const char *job_spec_queue_name(const json_t *request);
/* Applies the queue's defaults and refuses what exceeds its maxima; only an admin may pass
 * max_priority (ERROR_FORBIDDEN). An error names the field. */
bool job_spec_parse(const json_t *request, const struct queue_settings *queue, bool admin,
                    struct job_spec *out, struct error *err);
void job_spec_clear(struct job_spec *spec);

/* Which jobs a patch may be applied to. */
enum patch_scope { PATCH_ANY_JOB, PATCH_LIVE_JOB, PATCH_QUEUED_JOB };

/* Gives a new accepted spec: `accepted` with the body of PATCH /jobs/{id} applied. Keys of
 * `resources` are merged; `queue` is the one that the job will be in. *field names the key that
 * set the scope, as a string literal. */
bool job_spec_patch(const json_t *accepted, const json_t *patch, const struct queue_settings *queue,
                    bool admin, json_t **out, enum patch_scope *scope, const char **field,
                    struct error *err);

/* Of an accepted spec; 0 unless it is a sweep. */
int64_t job_spec_trial_count(const json_t *accepted);
/* Adds a JSON array with the parameters of each trial of a sweep. */
void job_spec_add_trial_params(const json_t *accepted, struct buffer *out);
/* The text of the spec that a sweep's trials share. */
char *job_spec_of_trials(const json_t *accepted);

/* Adds the ids ("sha256:...") of the packages that an accepted spec names, and for each the
 * field that names it. */
void job_spec_packages(const json_t *accepted, struct strings *ids, struct strings *fields);
bool package_id_is_valid(const char *id);
/* For owners, nodes and queues: 1 to 64 letters, digits and "._@-", the first a letter or digit. */
bool name_is_valid(const char *name);
/* Letters, digits and underscores, and no digit first. */
bool variable_name_is_valid(const char *name);
/* Whether a string under `conda` is the path of a file, and not an environment's name or prefix. */
bool conda_names_a_file(const char *text);
/* Whether a list of pip's requirements or of conda's specs has that package. */
bool requirements_include(const json_t *list, const char *name);
