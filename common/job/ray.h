/* What marks a job that runs Ray, for the server that submits it and the node that prepares it. */
#pragma once

#include "base/json.h"

/* Ray's own variable for a submitted job's metadata, as JSON. Ray passes over the key that we add
 * for a job whose resources are its queue's default. */
#define RAY_JOB_CONFIG_VARIABLE "RAY_JOB_CONFIG_JSON_ENV_VAR"
#define RAY_JOB_ASKED_FOR_NOTHING "default_resources"

/* Whether Ray is to be fitted to the job: it has the launcher "ray", or RAY_ADDRESS=local. */
bool spec_has_own_ray(const json_t *spec);
